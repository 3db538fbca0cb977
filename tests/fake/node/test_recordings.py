"""The same Jobs as on a real node, with each recorded command written as a script."""

from pathlib import Path

import pytest
import yaml

from jobcore import PODS
from jobcore_fake import FOREVER, ImageError, OutOfMemory, Run, StartError, Unschedulable
from tests.fake.node.digests import digest
from tests.fake.node.specs import job

RECORDINGS = yaml.load(
    Path(__file__).with_name("recordings.yaml").read_text(),
    getattr(yaml, "CSafeLoader", yaml.SafeLoader),
)


def shell(code, seconds):
    """A shell that sets no trap. As a container's first process, it does not die of SIGTERM."""
    return Run(code, seconds, on_sigterm=None)


def trapping(code, after=0):
    return Run(duration=FOREVER, on_sigterm=code, shutdown=after)


FLAKY_SIDECAR = {"sidecar": [shell(1, 2)] * 3 + [trapping(0)], "main": [shell(0, 65)]}
SCRIPTS = {
    "backoff-default-onfailure": {"main": [shell(1, 2)]},
    "delete-ignore-term": {"main": [trapping(None)]},
    "delete-pending": {"main": [Unschedulable()]},
    "delete-term-0": {"main": [trapping(0)]},
    "delete-term-0-limit1": {"main": [trapping(0, after=3)]},
    "delete-term-0-replace-failed": {"main": [trapping(0, after=2)]},
    "delete-term-0-slow": {"main": [trapping(0, after=3)]},
    "delete-term-143": {"main": [trapping(143)]},
    "eviction": {"main": [trapping(143)]},
    "fail-never": {"main": [shell(1, 2)]},
    "fail-onfailure": {"main": [shell(1, 2)]},
    "fail-onfailure-limit0": {"main": [shell(1, 2)]},
    "init-fail-never": {"init": [shell(1, 2)]},
    "init-fail-onfailure": {"init": [shell(1, 2)]},
    "missing-image": {"main": [ImageError("ErrImageNeverPull")]},
    "missing-image-deleted": {"main": [ImageError("ErrImageNeverPull")]},
    "nine": {"main": [shell(1, 8)] * 3 + [shell(0, 2)] * 2 + [shell(0, 120)]},
    "nine-staggered": {"main": [Run(1, 8), Run(1, 12), Run(1, 16), Run(0, 120)]},
    "nine-term": {"main": [Run(0, 2)] * 2 + [Run(1, 8)] * 3 + [Run(0, 120)]},
    "no-command-never": {"main": [StartError()]},
    "no-command-onfailure": {"main": [StartError()]},
    "oom-never": {"main": [OutOfMemory(after=2)]},
    "oom-onfailure": {"main": [OutOfMemory(after=2)]},
    "pod-deadline": {"main": [trapping(143, after=0.2)]},
    "rejected": {},
    "restart-backoff": {"main": [shell(1, 0)]},
    "sidecar-crash-never": FLAKY_SIDECAR,
    "sidecar-crash-onfailure": FLAKY_SIDECAR,
    "sidecar-crash-onfailure-limit6": FLAKY_SIDECAR,
    "success": {"main": [shell(0, 2)]},
    "success-instant": {"main": [shell(0, 0)]},
}
# A real kubelet reports no container's exit while it waits for the others to stop.
UNRECORDED = {
    "sidecar-crash-onfailure": [
        "Running grace=30 +Initialized +Sandbox -Ready/ContainersNotReady "
        "[sidecar#2 terminated Error 1] [main#0 running started ready]"
    ]
}


def follow_first_pod(cluster):
    states, uids = [], []

    def on_write(_type, _resource, _old, pod):
        if pod:
            uids.append(pod["metadata"]["uid"])
            if uids[-1] == uids[0] and [digest(pod)] != states[-1:]:
                states.append(digest(pod))

    cluster.api.subscribe(PODS, on_write)
    return states


@pytest.mark.parametrize("name", RECORDINGS)
async def test_a_job_goes_as_it_did_on_a_real_node(jobcore_cluster, name):
    cluster, recording = jobcore_cluster, RECORDINGS[name]
    for container, steps in SCRIPTS[name].items():
        cluster.script(*steps, container=container)
    states = follow_first_pod(cluster)

    if node := recording["spec"]["template"]["spec"].get("nodeName"):
        await cluster.set_node(node)
    await cluster.submit(job() | {"spec": recording["spec"]})
    if action := recording.get("action"):
        await cluster.advance(action["at"])
        await getattr(cluster, action["do"])(cluster.pods()[0])
    await cluster.advance(recording["seconds"] - cluster.clock.monotonic())

    ended = cluster.job("job")
    assert recording["job"] == {
        "outcome": ended.outcome,
        "succeeded": ended["status"].get("succeeded", 0),
        "failed": ended["status"].get("failed", 0),
        "podsLeft": len(cluster.pods()),
    }
    # A real kubelet polls, so it reports more states in between, and may miss a CrashLoopBackOff.
    real = recording["states"]
    unrecorded = [s for s in states if s not in real and "CrashLoopBackOff" not in s]
    assert unrecorded == UNRECORDED.get(name, [])
    assert [state for state in states if state in real] == [s for s in real if s in states]
    assert real[-1] in states[-2:]
