"""What only a real API server can confirm of the objects that jobcore makes."""

import asyncio

import pytest

from jobcore import BATCH_JOBS, PODS, ApiError
from jobcore.model.batch_job import DEFINITION
from jobcore_fake.api import CRDS
from tests.controller.test_memory import POD_LEVEL_CASES, after_one_kill

pytestmark = pytest.mark.cluster


@pytest.mark.parametrize("pod", [case[0] for case in POD_LEVEL_CASES])
async def test_a_grown_pod_under_pod_level_resources(k8s_backend, namespace, pod):
    spec = after_one_kill(pod)
    stored = await k8s_backend.create(PODS, namespace, {"metadata": {"name": "p"}, "spec": spec})
    assert stored["spec"]["resources"].items() >= spec["resources"].items()


async def test_a_batch_job_that_no_controller_has_seen_is_not_ready(k8s_backend, namespace):
    await k8s_backend.apply(CRDS, None, str(BATCH_JOBS), DEFINITION, field_manager="test")
    body = {"apiVersion": "jobcore.dev/v1", "kind": "BatchJob", "metadata": {"name": "new"}}
    async with asyncio.timeout(30):
        while True:
            try:
                created = await k8s_backend.create(BATCH_JOBS, namespace, body)
                break
            except ApiError:  # The server takes a moment to serve a new kind.
                await asyncio.sleep(0.1)
    await k8s_backend.delete(CRDS, None, str(BATCH_JOBS))
    (ready,) = created["status"]["conditions"]
    assert (ready["type"], ready["status"]) == ("Ready", "False")
