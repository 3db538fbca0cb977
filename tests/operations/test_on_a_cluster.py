"""The operations on a real API server, with jobcore beside the built-in controller."""

import pytest

from jobcore import JOBS, NAMESPACES, Controller
from jobcore.operations import OperationRefused, cancel_job, describe_jobs, rerun_job
from jobcore.waiting import wait_for_job
from jobcore_fake import FOREVER, Run
from tests.operations.support import JOBCORE, named, ours, shards
from tests.support.kubelet import running_kubelet
from tests.waiting.support import job

pytestmark = pytest.mark.cluster
HERE = "operations"
ON_A_NODE = {"nodeName": "node-1"}


@pytest.fixture
async def backend(control_plane, k8s_backend):
    await k8s_backend.create(NAMESPACES, None, {"metadata": {"name": HERE}})
    control_plane.start_controller_manager("job")
    try:
        async with (
            Controller(k8s_backend, namespaces=[HERE]),
            running_kubelet(k8s_backend, HERE) as kubelet,
        ):
            kubelet.script(Run(duration=0))
            kubelet.script(Run(1, duration=0), job="work", index=1)
            kubelet.script(Run(duration=FOREVER), where=lambda run: run.job.startswith("slow"))
            yield k8s_backend
    finally:
        control_plane.stop("kube-controller-manager")


async def test_each_controllers_jobs(backend):
    await backend.create(JOBS, HERE, named("slow-ours", ours(pod=ON_A_NODE)))
    await backend.create(JOBS, HERE, named("slow-theirs", job(pod=ON_A_NODE)))
    await backend.create(JOBS, HERE, shards(3, job, pod=ON_A_NODE))
    assert (await wait_for_job(backend, "work", HERE, timeout=60)).job.failed_indexes == "1"

    await cancel_job(backend, "slow-ours", HERE, wait=True, timeout=60)
    with pytest.raises(OperationRefused, match="built-in controller"):
        await cancel_job(backend, "slow-theirs", HERE)
    with pytest.raises(OperationRefused, match="built-in controller"):
        await rerun_job(backend, "work", HERE)
    rerun = await rerun_job(backend, "work", HERE, managed_by=JOBCORE)
    result = await wait_for_job(backend, rerun.name, HERE, timeout=60)
    assert [pod.index for pod in result.pods] == [1]

    reports = await describe_jobs(backend, HERE)
    assert [(each.job.name, each.manager, each.job.state, each.failures) for each in reports] == [
        ("slow-ours", "jobcore", "Failed", {"Cancelled": 1}),
        ("slow-theirs", "built-in", "Running", {}),
        ("work", "built-in", "Failed", {"Error": 1}),
        ("work-rerun-1", "jobcore", "Complete", {}),
    ]
