"""From the last release's manifests to today's, and back."""

from pathlib import Path

import pytest

from jobcore_k8s import KubernetesBackend
from tests.support.deployment import HOME, install
from tests.support.rollouts import DEPLOYMENTS, start_deployment

pytestmark = pytest.mark.cluster

RELEASED = Path(__file__).with_name("released_manifests.yaml")
KINDS = (
    "serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings,flowschemas,deployments"
)


async def test_both_installations_keep_their_objects_and_their_leases(
    empty_control_plane, start_replica
):
    plane = empty_control_plane

    def uids():
        ours = "--selector=app.kubernetes.io/name=jobcore"
        return plane.kubectl("get", KINDS, ours, "--all-namespaces", "--output=jsonpath={..uid}")

    async with KubernetesBackend.connect(plane.kubeconfig) as backend:

        async def start_all():
            deployments = (await backend.list(DEPLOYMENTS, HOME))["items"]
            return [start_deployment(plane, start_replica, each) for each in deployments]

        install(plane, "--crd")
        plane.kubectl("apply", f"--filename={RELEASED}")
        before, leaders = uids(), await start_all()
        for leader in leaders:
            await leader.logged("Managing")

        install(plane)
        install(plane, "--resource=batchjobs")
        assert uids() == before
        standbys = await start_all()

    for name, leader, standby in zip(
        ("jobcore", "jobcore-batchjobs"), leaders, standbys, strict=True
    ):
        assert f"Leading, with the lease {HOME}/{name}\n" in leader.log
        await standby.logged(f"Waiting for the lease {HOME}/{name}\n")
        assert "Leading" not in standby.log

    plane.kubectl("apply", f"--filename={RELEASED}")
    assert uids() == before
