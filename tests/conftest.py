"""What every test shares: isolation from the user's cluster, and a real control plane."""

import gc
import os
import time
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import pytest

from jobcore_fake.real import MissingBinaries
from jobcore_fake.real.control_plane import ETCD_SOCKET
from jobcore_fake.real.snapshot import Snapshot
from jobcore_k8s import KubernetesBackend
from tests.support.control_plane import (
    LATEST,
    OLDEST,
    STRICT_OWNERS,
    InstalledControlPlane,
    assets_of,
)

# What kube-apiserver makes last, even after it says that it is ready.
LATECOMERS = ("default/services/kubernetes", "kube-public", "kube-node-lease")


def pytest_configure(config):
    # Not a fixture: some clients read KUBECONFIG on import, which happens during collection.
    patch, folder = pytest.MonkeyPatch(), TemporaryDirectory(prefix="jobcore-tests-")
    config.add_cleanup(folder.cleanup)
    config.add_cleanup(patch.undo)
    patch.setenv("KUBECONFIG", os.path.join(folder.name, "no-such-kubeconfig"))
    patch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    patch.delenv("KUBERNETES_SERVICE_PORT", raising=False)
    patch.setenv("KUBEBUILDER_ASSETS", str(assets_of(LATEST)))


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk every module and every test.


def pytest_runtest_setup(item):
    is_required = os.environ.get("JOBCORE_REQUIRE_CLUSTER") == "1"
    if item.get_closest_marker("cluster") and not (is_required or assets_of(LATEST).exists()):
        pytest.skip(f"needs Kubernetes {LATEST}: `make test-cluster` installs it")


def _start(stack, version=LATEST, **options):
    try:
        return stack.enter_context(InstalledControlPlane(version, **options))
    except MissingBinaries as error:
        if os.environ.get("JOBCORE_REQUIRE_CLUSTER") == "1":
            pytest.fail(str(error), pytrace=False)
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def _plane_and_snapshot():
    with ExitStack() as stack:
        plane = _start(stack, flags=[STRICT_OWNERS])  # The flag restricts no administrator.
        deadline = time.monotonic() + 120
        while not all(plane.answers(f"/api/v1/namespaces/{each}") for each in LATECOMERS):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        yield plane, Snapshot(plane.folder / ETCD_SOCKET)


@pytest.fixture(scope="session")
def control_plane(_plane_and_snapshot):
    """etcd and kube-apiserver, shared by all tests: work in a namespace of your own."""
    return _plane_and_snapshot[0]


@pytest.fixture
def empty_control_plane(_plane_and_snapshot):
    """The shared control plane, with etcd put back to its start before the test and after it.

    Name it before any fixture whose processes write to it, which must end first.
    """
    plane, snapshot = _plane_and_snapshot
    snapshot.restore()
    yield plane
    snapshot.restore()
    if "kube-apiserver" not in plane.processes:
        plane.start_apiserver()


@pytest.fixture
def start_control_plane():
    """Starts a control plane for this test alone. That costs seconds of CPU."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: _start(stack, *arguments, **options)


@pytest.fixture(params=[OLDEST, LATEST])
def oldest_or_latest_control_plane(request, start_control_plane):
    """Empty, and with the shared control plane's flags."""
    if request.param == LATEST:
        return request.getfixturevalue("empty_control_plane")
    return start_control_plane(OLDEST, flags=[STRICT_OWNERS])


@pytest.fixture
async def k8s_backend(control_plane):
    async with KubernetesBackend.connect(control_plane.kubeconfig) as backend:
        yield backend
