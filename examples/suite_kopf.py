"""The TestSuite operator inside kopf: jobcore runs the pods, and kopf's handlers do the rest.

kubectl apply -f examples/suite_crd.yaml
kopf run examples/suite_kopf.py --all-namespaces --standalone &
kubectl apply -f examples/suite.yaml
"""

from contextlib import AsyncExitStack

import kopf
from suite_operator import TEST_SUITE

from jobcore import Controller
from jobcore_k8s import KubernetesBackend


@kopf.on.startup()
async def start_jobcore(memo: kopf.Memo, settings: kopf.OperatorSettings, **_) -> None:
    # The CRD has no place in its status for kopf's own notes.
    settings.persistence.progress_storage = kopf.AnnotationsProgressStorage()
    async with AsyncExitStack() as stack:
        backend = await stack.enter_async_context(KubernetesBackend.connect())
        await stack.enter_async_context(Controller(backend, kind=TEST_SUITE))
        memo.jobcore = stack.pop_all()


@kopf.on.cleanup()
async def stop_jobcore(memo: kopf.Memo, **_) -> None:
    await memo.jobcore.aclose()


@kopf.on.field("testsuites.example.com", field="status.phase", new="Failed")
async def ask_for_triage(status: kopf.Status, patch: kopf.Patch, logger: kopf.Logger, **_) -> None:
    logger.warning("Failed shards: %s", status["failedShards"])
    patch.metadata.labels["example.com/triage"] = "needed"
