"""A flood, a full ledger and a stale one, side by side under `jobcore run`."""

import asyncio
from contextlib import suppress

import pytest

from jobcore import JOBS, PODS, ApiError
from jobcore_fake import FOREVER, Run
from tests.support.deployment import job, pods, result, status_when
from tests.support.kubelet import running_kubelet

pytestmark = pytest.mark.cluster
LEDGER = "jobcore.dev/ledger"
FLOOD_SECONDS = 5


def per_index(name, count, limit, annotations):
    spec = {"completions": count, "parallelism": count, "backoffLimitPerIndex": limit}
    manifest = job(name, completionMode="Indexed", **spec)
    manifest["metadata"]["annotations"] = annotations
    return manifest


def is_retry(container):
    annotations = container.pod["metadata"]["annotations"]
    return annotations["batch.kubernetes.io/job-index-failure-count"] != "0"


async def test_no_runaway_and_no_hang(control_plane, k8s_backend, namespace, start_replica):
    backend, reasons = k8s_backend, set()
    words = "-n", namespace, "--no-leader-elect", "--backoff-base=0s"
    start_replica(control_plane.kubeconfig, *words)

    async def strip_labels():
        await backend.create(JOBS, namespace, job("flood"))
        await status_when(backend, namespace, "flood", lambda status: status.get("active"))
        with suppress(TimeoutError):
            async with asyncio.timeout(FLOOD_SECONDS):
                while True:
                    for pod in await pods(backend, namespace, "flood"):
                        patch = {"metadata": {"labels": None}}
                        await backend.patch(PODS, namespace, pod["metadata"]["name"], patch)
                    status = (await backend.get(JOBS, namespace, "flood"))["status"]
                    reasons.update(each["reason"] for each in status.get("conditions", ()))
                    await asyncio.sleep(0.03)

    async def fill_annotations():
        await backend.create(JOBS, namespace, per_index("full", 5, 1, {"a": "x" * (2**18 - 1)}))
        return await result(backend, namespace, "full")

    async def reapply_old_ledger():
        keep_none = {"jobcore.dev/keep-failed-pods": "0"}
        stored, old = (
            await backend.create(JOBS, namespace, per_index("stale", 2, 2, keep_none)),
            None,
        )
        ending = asyncio.create_task(result(backend, namespace, "stale"))
        while not ending.done():
            old = old or stored["metadata"]["annotations"].get(LEDGER)
            patch = {"metadata": {"annotations": {LEDGER: old} if old else {}}}
            with suppress(ApiError):
                stored = await backend.patch(JOBS, namespace, "stale", patch)
            await asyncio.sleep(0.1)
        return ending.result()

    async with running_kubelet(backend, namespace) as kubelet:
        kubelet.script(Run(1, duration=0.3))
        kubelet.script(Run(0, duration=0.3), job="full", where=is_retry)
        kubelet.script(Run(duration=FOREVER), job="flood")
        _, full, stale = await asyncio.gather(
            strip_labels(), fill_annotations(), reapply_old_ledger()
        )
    made = [pod["metadata"]["name"].partition("-")[0] for pod in kubelet.seen]
    print({name: made.count(name) for name in set(made)}, reasons)
    assert (full, made.count("full")) == (("Complete", 5, 5), 10)
    assert (stale, made.count("stale")) == (("Failed", 0, 6), 6)
    assert 2 <= made.count("flood") <= 3 + FLOOD_SECONDS
