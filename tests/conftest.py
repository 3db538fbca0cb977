"""What every test shares: isolation from the user's cluster, and a real control plane."""

import os
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import pytest

from tests.support.control_plane import LATEST, ControlPlane, MissingBinaries, assets_of


def pytest_configure(config):
    # Not a fixture: some clients read KUBECONFIG on import, which happens during collection.
    patch, folder = pytest.MonkeyPatch(), TemporaryDirectory(prefix="jobcore-tests-")
    config.add_cleanup(folder.cleanup)
    config.add_cleanup(patch.undo)
    patch.setenv("KUBECONFIG", os.path.join(folder.name, "no-such-kubeconfig"))
    patch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    patch.delenv("KUBERNETES_SERVICE_PORT", raising=False)
    patch.setenv("KUBEBUILDER_ASSETS", str(assets_of(LATEST)))


def pytest_runtest_setup(item):
    is_required = os.environ.get("JOBCORE_REQUIRE_CLUSTER") == "1"
    if item.get_closest_marker("cluster") and not (is_required or assets_of(LATEST).exists()):
        pytest.skip(f"needs Kubernetes {LATEST}: `make test-cluster` installs it")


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
