"""The user's before_create hook, and the check that no hook or webhook made a pod untrackable."""

import asyncio
import copy
import inspect
import logging
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from attrs import evolve

from jobcore.backend import BackendError
from jobcore.clock import Clock
from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.pod import controller_of
from jobcore.model.wire import Json
from jobcore.runtime.service import is_cancellation
from jobcore.sync.actions import CreatePod

logger = logging.getLogger(__name__)

HOOK_SECONDS = 30
BeforeCreate: TypeAlias = Callable[[Job, Json], Json | Awaitable[Json | None] | None]


class UselessWrite(BackendError):
    """A hook, a webhook or a schema has removed what the write was for."""

    @property
    def may_have_applied(self) -> bool:
        return False


async def run_before_create(
    hook: BeforeCreate, clock: Clock, job: Job, action: CreatePod
) -> CreatePod:
    manifest = copy.deepcopy(action.manifest)
    try:
        async with clock.timeout(HOOK_SECONDS):
            result = hook(job, manifest)
            manifest = (await result if inspect.isawaitable(result) else result) or manifest
        require_trackable(job, action, manifest, "it")
    except (Exception, asyncio.CancelledError) as error:
        if is_cancellation(error):
            raise
        logger.exception("before_create failed for %s/%s", job.namespace, job.name)
        raise UselessWrite(f"before_create failed: {type(error).__name__}: {error}") from error
    return evolve(action, manifest=manifest)


def require_trackable(job: Job, action: CreatePod, pod: Json, culprit: str) -> None:
    """A pod that its Job cannot follow would be replaced at once, and without end."""
    meta, wanted = pod["metadata"], action.manifest["metadata"]["annotations"]
    owner, annotations = controller_of(meta), meta.get("annotations") or {}
    intact = {
        "name": (meta.get("namespace"), meta.get("name")) == (job.namespace, action.name),
        "ownerReference": owner is not None and owner.uid == job.uid,
        "finalizer": keys.FINALIZER in (meta.get("finalizers") or ()),
        "selected labels": job.spec.selector.matches(meta.get("labels") or {}),
        "annotations": annotations.get(keys.ORDINAL) == wanted.get(keys.ORDINAL)
        and annotations.get(keys.COMPLETION_INDEX) == wanted.get(keys.COMPLETION_INDEX),
    }
    if not all(intact.values()):
        lost = ", ".join(part for part, kept in intact.items() if not kept)
        raise UselessWrite(f"{culprit} changed the pod's {lost}, by which its Job follows it")
