"""Replicas and API servers that come and go in the middle of a Job."""

import asyncio
from contextlib import aclosing
from functools import partial
from signal import SIGINT, SIGTERM

import pytest

from jobcore import JOBS, LEASES
from jobcore_fake import Run
from jobcore_k8s import KubernetesBackend
from tests.support.deployment import eventually, job, pods, result, status_when
from tests.support.kubelet import running_kubelet

pytestmark = pytest.mark.cluster

LONG_JOB = job("long", completions=40, parallelism=4, backoffLimit=10)


@pytest.fixture
async def pair(control_plane, namespace, start_replica):
    words = ["-n", namespace, "--lease-name=shared", "--backoff-base=0s"]
    leader = start_replica(control_plane.kubeconfig, *words)
    await leader.logged("Managing")
    standby = start_replica(control_plane.kubeconfig, *words)
    await eventually(partial(standby.fetch, "/readyz"))
    return leader, standby


async def run_interrupted(backend, namespace, interrupt):
    """Three pods fail, and every pod must be counted once whatever `interrupt` does."""
    async with running_kubelet(backend, namespace) as kubelet:
        kubelet.script(*(Run(int(turn in (3, 14, 30)), duration=0.4) for turn in range(1, 44)))
        await backend.create(JOBS, namespace, LONG_JOB)
        status = await status_when(backend, namespace, "long", lambda it: it.get("succeeded"))
        assert status["succeeded"] < 40
        await interrupt()
        assert await result(backend, namespace, "long") == ("Complete", 40, 3)
    assert len(kubelet.seen) == 43

    async def all_are_released():  # The last pods are released after the Job is Complete.
        return not any(pod["metadata"].get("finalizers") for pod in await pods(backend, namespace))

    await eventually(all_are_released)


async def test_the_standby_finishes_the_job_of_a_killed_leader(k8s_backend, namespace, pair):
    leader, standby = pair

    async def kill():
        leader.process.kill()

    assert 'leader_election_master_status{name="shared"} 0' in await standby.fetch("/metrics")
    await run_interrupted(k8s_backend, namespace, kill)
    assert 'leader_election_master_status{name="shared"} 1' in await standby.fetch("/metrics")


@pytest.mark.parametrize(("signal", "status"), [(SIGTERM, 0), (SIGINT, 130)])
async def test_a_signal_gives_the_lease_up_instead_of_letting_it_run_out(
    k8s_backend, namespace, pair, signal, status
):
    leader, standby = pair
    version = (await k8s_backend.list(LEASES, namespace))["metadata"]["resourceVersion"]
    leader.process.send_signal(signal)
    assert await leader.exit_status() == status

    changes = k8s_backend.watch(LEASES, namespace, resource_version=version, timeout=30)
    async with aclosing(changes):
        assert await anext(
            True async for _, lease in changes if not lease["spec"].get("holderIdentity")
        )
    await standby.logged("Managing")


async def test_a_leader_whose_lease_is_taken_exits(k8s_backend, namespace, pair):
    leader, standby = pair
    usurper = {"spec": {"holderIdentity": "someone-else", "leaseDurationSeconds": 600}}
    await k8s_backend.patch(LEASES, namespace, "shared", usurper)
    assert await leader.exit_status() == 1
    assert f"lost the lease {namespace}/shared to someone-else" in leader.log
    standby.process.terminate()
    assert await standby.exit_status() == 0


@pytest.mark.parametrize("outlasts_lease", [False, True])
async def test_a_restart_of_the_api_server_is_survived(
    empty_control_plane, start_replica, outlasts_lease
):
    plane = empty_control_plane
    election = [] if outlasts_lease else ["--no-leader-elect"]
    replica = start_replica(plane.kubeconfig, "--backoff-base=0s", *election)

    async def restart():
        plane.stop("kube-apiserver")
        if outlasts_lease:
            await replica.logged("Stopped all work")
            assert not await replica.fetch("/readyz")
        await asyncio.to_thread(plane.start_apiserver)

    async with KubernetesBackend.connect(plane.kubeconfig) as backend:
        await run_interrupted(backend, "default", restart)
    assert await replica.fetch("/readyz")
