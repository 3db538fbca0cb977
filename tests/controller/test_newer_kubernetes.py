"""What changes after Kubernetes 1.34."""

import pytest

from jobcore import Controller, Pod, TransportError
from jobcore_fake import FOREVER, Run
from tests.support.jobs import manifest


@pytest.mark.parametrize(
    ("version", "is_cleared"),
    [
        ({"minor": "35"}, False),
        ({"minor": "36+"}, True),
        ({"minor": "37", "emulationMinor": "35"}, False),
        (TransportError("no answer"), False),
    ],
)
async def test_suspending_clears_start_time_from_1_36(cluster, tap, version, is_cleared):
    async def answer():
        if isinstance(version, Exception):
            raise version
        return version

    tap.version = answer
    cluster.script(Run(duration=FOREVER))
    async with Controller(tap):
        await cluster.submit(manifest(activeDeadlineSeconds=60))
        await cluster.patch("job", {"spec": {"suspend": True}})
        await cluster.advance(100)
        assert ("startTime" not in cluster.job("job")["status"]) == is_cleared
        await cluster.patch("job", {"spec": {"suspend": False}})
        await cluster.advance(59)
        assert cluster.job("job")["status"]["active"] == 1
        assert (await cluster.run_until_finished("job")).reason == "DeadlineExceeded"


def test_only_restart_policy_always_makes_a_sidecar():
    policies = {"proxy": "Always", "migrate": "Never"}
    inits = [{"name": name, "restartPolicy": policy} for name, policy in policies.items()]
    ends = [{"name": name, "state": {"terminated": {"exitCode": 1}}} for name in policies]
    pod = {
        "metadata": {"name": "p", "uid": "1"},
        "spec": {"initContainers": inits},
        "status": {"phase": "Failed", "initContainerStatuses": ends},
    }
    assert [each.container for each in Pod.from_json(pod).exits] == ["migrate", "proxy"]
