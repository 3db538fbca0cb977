"""The pipeline operator keeps its promises: under each fault, and through SIGKILLs."""

import asyncio
import json
import os
import re
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from attrs import evolve

from examples.pipeline_operator import Pipeline, operator
from jobcore import JOBS, PODS, how_job_ended
from jobcore_fake import FakeCluster, Run
from jobcore_fake.faults import Chaos, Faults
from jobcore_fake.faults.values import DISTURBANCES, FAULTS
from jobcore_k8s import KubernetesBackend
from tests.support.deployment import eventually
from tests.support.kubelet import running_kubelet

EXAMPLES = Path(__file__).parents[2] / "examples"
STEPS = ["a", "b", "c"]
SEEDS = int(os.environ.get("PIPELINE_SEEDS", "1"))
# Only a client over HTTP meets `forbidden`.
IN_PROCESS = [fault for fault in FAULTS if fault != "forbidden"]


def pipeline(name):
    return {
        "apiVersion": "example.com/v1",
        "kind": "Pipeline",
        "metadata": {"name": name},
        "spec": {"steps": [{"name": each, "image": "work", "command": ["go"]} for each in STEPS]},
    }


def test_it_is_short():
    assert len((EXAMPLES / "pipeline_operator.py").read_text().splitlines()) <= 90


async def process(backend):
    async with operator(backend):
        await asyncio.Future()


async def run_under(faults, seed):
    """Runs a good and a bad pipeline, checks them, and returns the faults that struck."""
    started, succeeded, early, pods = [], set(), [], []

    def job_changed(kind, _, old, new):
        if new and (ending := how_job_ended(new)) and ending.succeeded:
            succeeded.add(new["metadata"]["name"])
        if kind == "ADDED":
            started.append(name := new["metadata"]["name"])
            owner, step = name.split("-")
            if not {f"{owner}-{each}" for each in STEPS[: STEPS.index(step)]} <= succeeded:
                early.append(name)

    async with FakeCluster(controller=False, seed=seed) as cluster:
        cluster.script(Run(duration=10))
        cluster.script(Run(exit_code=1, duration=10), job="bad-b")
        cluster.api.subscribe(JOBS, job_changed)
        cluster.api.subscribe(PODS, lambda kind, _, __, new: kind == "ADDED" and pods.append(new))
        await cluster.submit(Pipeline)
        for name in ("good", "bad"):
            await cluster.submit(pipeline(name))
        async with Chaos(cluster, faults, seed=seed) as chaos:
            chaos.start(process)
            await cluster.advance(1200)
            chaos.calm()
            await cluster.run_until_idle()
        ended = {
            each["metadata"]["name"]: each["status"]
            for each in cluster.api.objects(Pipeline.resource)
        }

    struck = {each.fault for each in chaos.injected}
    assert early == []
    for name, status in ended.items():
        assert {f"{name}-{step}" for step in status["succeededSteps"]} <= succeeded
        assert status["phase"] == ("Succeeded" if status["succeededSteps"] == STEPS else "Failed")
    expected = ["bad-a", "bad-b", "good-a", "good-b", "good-c"]
    if "recreate_job" not in struck:
        assert len(started) == len(set(started))
    # A disturbance may rightly fail a step, as an eviction does, or give its Job another pod.
    if struck.isdisjoint(DISTURBANCES):
        assert (ended["good"]["phase"], ended["bad"]["step"]) == ("Succeeded", "b")
        assert sorted(pod["metadata"]["labels"]["job-name"] for pod in pods) == expected
    return struck


@pytest.mark.parametrize("fault", IN_PROCESS)
async def test_it_holds_under_each_fault(fault):
    # A disturbance is itself a change that may draw another, so at a high chance they never end.
    chances = {fault: 0.05 if fault in DISTURBANCES else 0.3}
    if fault == "old_snapshot":  # It is served only after a restart.
        chances = {"crash_after": 0.2, fault: 0.8}
    strikes = 0
    for seed in range(20 * SEEDS):
        strikes += fault in await run_under(Faults(**chances), seed)
        if strikes == SEEDS:
            return
    pytest.fail(f"{fault} struck in only {strikes} runs")


@pytest.mark.parametrize("seed", range(3 * SEEDS))
@pytest.mark.parametrize("disturbed", [False, True])
async def test_it_holds_under_all_faults_at_once(seed, disturbed):
    faults = evolve(Faults.everything(0.03), **dict.fromkeys(DISTURBANCES, 0.01 * disturbed))
    assert await run_under(faults, seed)


def watches_of_jobs(plane):
    gauge = r'^apiserver_longrunning_requests\{.*resource="jobs".*verb="WATCH".*\} (\d+)$'
    return sum(map(int, re.findall(gauge, plane.kubectl("get", "--raw=/metrics"), re.MULTILINE)))


@pytest.mark.cluster
@pytest.mark.skipif("SLOW_TESTS" not in os.environ, reason="slow: `make test-operator` runs it")
async def test_it_holds_through_sigkills_on_a_real_control_plane(start_control_plane):
    plane = start_control_plane()
    plane.kubectl("apply", "--filename=-", stdin=json.dumps(Pipeline.crd()))
    plane.kubectl("wait", "--for=condition=Established", "crd", "--all")
    command = [sys.executable, EXAMPLES / "pipeline_operator.py", "--no-leader-elect"]
    environment = os.environ | {"KUBECONFIG": str(plane.kubeconfig)}

    async def has_watch():
        return await asyncio.to_thread(watches_of_jobs, plane)

    async def phases():
        items = (await backend.list(Pipeline.resource))["items"]
        return {each["metadata"]["name"]: each.get("status", {}).get("phase") for each in items}

    async with (
        asyncio.timeout(300),
        KubernetesBackend.connect(plane.kubeconfig) as backend,
        running_kubelet(backend, "default") as kubelet,
    ):
        kubelet.script(Run(duration=4))
        kubelet.script(Run(1, duration=4), job="bad-b")
        before = (await backend.list(JOBS))["metadata"]["resourceVersion"]
        for name in ("good", "bad"):
            await backend.create(Pipeline.resource, "default", pipeline(name))
        watches = []
        for kills in count():
            if await phases() == {"good": "Succeeded", "bad": "Failed"}:
                break
            with subprocess.Popen(command, env=environment) as running:
                try:
                    await eventually(has_watch)
                    await asyncio.sleep(0.4 * (kills % 4))
                    watches.append(await has_watch())
                finally:
                    running.kill()
            await eventually(lambda: asyncio.to_thread(lambda: not watches_of_jobs(plane)))
        history = [e async for e in backend.watch(JOBS, resource_version=before, timeout=1)]

    story = {}  # In order, and each once.
    for kind, job in history:
        if kind != "BOOKMARK" and (kind == "ADDED" or how_job_ended(job)):
            story[f"{job['metadata']['name']} {'starts' if kind == 'ADDED' else 'ends'}"] = None
    print(f"{kills} kills, watches on Jobs {watches}, {list(story)}")
    for name, steps in ("good", "abc"), ("bad", "ab"):
        expected = [f"{name}-{step} {what}" for step in steps for what in ("starts", "ends")]
        assert [line for line in story if line.startswith(name)] == expected
    ran = sorted(pod["metadata"]["labels"]["job-name"] for pod in kubelet.seen)
    assert ran == ["bad-a", "bad-b", "good-a", "good-b", "good-c"]
    assert kills >= 2
    assert set(watches) == {1}
