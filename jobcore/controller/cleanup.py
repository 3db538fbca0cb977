"""Removing our finalizer from every pod, for uninstalling."""

import asyncio

from jobcore.backend import ApiError, Backend, BackendError
from jobcore.model import keys
from jobcore.model.pod import Pod
from jobcore.model.resources import PODS
from jobcore.runtime.listing import list_pages

_WRITES_AT_ONCE = 16
_RETRY_DELAYS = (0.2, 1, 3)


async def release_all_pods(backend: Backend, namespace: str | None = None) -> int:
    """Return how many pods were released. Stop the controllers first.

    A later controller still counts such a pod, unless it is deleted meanwhile.
    A pod that cannot be released does not stop the others. Its error is raised at the end.
    """
    released = 0
    for delay in (*_RETRY_DELAYS, None):
        count, errors = await _release_once(backend, namespace)
        released += count
        if not errors:
            break
        if delay is None or all(getattr(error, "code", None) in (401, 403) for error in errors):
            raise errors[0]
        await backend.clock.sleep(delay)
    return released


async def tracked_pods(backend: Backend, namespace: str | None) -> list[Pod]:
    """The pods that have our finalizer."""
    return [
        Pod.from_json(obj)
        async for page in list_pages(backend, PODS, namespace)
        for obj in page["items"]
        if keys.FINALIZER in (obj["metadata"].get("finalizers") or ())
    ]


async def _release_once(backend: Backend, namespace: str | None) -> tuple[int, list[BackendError]]:
    held = await tracked_pods(backend, namespace)
    count = len(held)
    errors: list[BackendError] = []

    async def work_through() -> None:
        while held:
            try:
                await _remove_finalizer(backend, held.pop())
            except BackendError as error:
                if not (isinstance(error, ApiError) and error.code == 404):
                    errors.append(error)

    await asyncio.gather(*(work_through() for _ in range(_WRITES_AT_ONCE)))
    return count - len(errors), errors


async def _remove_finalizer(backend: Backend, pod: Pod) -> None:
    """The annotation that marks the pod as not yet counted stays."""
    metadata = {"uid": pod.uid, "$deleteFromPrimitiveList/finalizers": [keys.FINALIZER]}
    await backend.patch(
        PODS, pod.namespace, pod.name, {"metadata": metadata}, patch_type="strategic"
    )
