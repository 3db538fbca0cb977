"""What every test shares: isolation from the user's cluster, and a real control plane."""

import os
from contextlib import ExitStack

import pytest

from tests.support.control_plane import LATEST, ControlPlane, MissingBinaries


@pytest.fixture(autouse=True, scope="session")
def _away_from_the_users_cluster(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(tmp_path_factory.mktemp("kube") / "no-such-kubeconfig"))
        patch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
        patch.delenv("KUBERNETES_SERVICE_PORT", raising=False)
        yield


def _start(stack, version=LATEST, **options):
    try:
        return stack.enter_context(ControlPlane(version, **options))
    except MissingBinaries as error:
        if os.environ.get("JOBCORE_REQUIRE_CLUSTER") == "1":
            pytest.fail(str(error), pytrace=False)
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def control_plane():
    """etcd and kube-apiserver, shared by all tests: work in a namespace of your own."""
    with ExitStack() as stack:
        yield _start(stack)


@pytest.fixture
def start_control_plane():
    """Starts a control plane for this test alone. Takes ControlPlane's arguments."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: _start(stack, *arguments, **options)


@pytest.fixture
async def k8s_backend(control_plane):
    from jobcore_k8s import KubernetesBackend

    async with KubernetesBackend.connect(control_plane.kubeconfig) as backend:
        yield backend
