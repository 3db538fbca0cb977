"""Carrying out the writes of one sync, and feeding each reply back into the caches."""

import asyncio
import copy
import inspect
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from attrs import evolve, frozen

from jobcore.backend import ApiError, Backend, BackendError, TransportError
from jobcore.controller.observer import Observer
from jobcore.controller.sending import send_request
from jobcore.controller.view import View, key_of
from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.pod import Pod, controller_of
from jobcore.model.wire import Json
from jobcore.runtime.informer import Informer
from jobcore.runtime.service import is_cancellation
from jobcore.sync.actions import (
    Action,
    AdoptPod,
    CreatePod,
    DeleteJob,
    DeletePod,
    PodWrite,
    RecordEvent,
    ReleasePod,
    StopPod,
    WakeAfter,
    WriteStatus,
)
from jobcore.sync.requests import Request, to_request
from jobcore.sync.state import WriteMemory

logger = logging.getLogger(__name__)

WRITES_PER_JOB = 16
HOOK_SECONDS = 30
BeforeCreate: TypeAlias = Callable[[Job, Json], Json | Awaitable[Json | None] | None]


class _Unfit(BackendError):
    """A write that a hook, a webhook or a schema has made useless."""

    @property
    def may_have_applied(self) -> bool:
        return False


@frozen
class Wiring:
    """What all batches of one controller share."""

    backend: Backend
    view: View
    observer: Observer
    turns: asyncio.Semaphore  # First come, first served, so no Job can take them all.
    before_create: BeforeCreate | None


class Batch:
    """After `apply`, its attributes say what the next sync must know."""

    def __init__(self, wiring: Wiring, job: Job | None, writes: WriteMemory) -> None:
        self.writes = writes
        self.errors: list[Exception] = []
        self.was_stale = False
        self.met_overlooked = False
        self.status_refused = False
        self._wiring = wiring
        self._view = wiring.view
        self._job = job
        self._create_failed = False

    async def apply(self, actions: Sequence[Action]) -> None:
        statuses: list[WriteStatus | DeleteJob] = []
        creates: list[CreatePod] = []
        others: list[PodWrite] = []
        events: list[RecordEvent] = []
        for action in actions:
            if isinstance(action, CreatePod):
                creates.append(action)
            elif isinstance(action, WriteStatus | DeleteJob):
                statuses.append(action)
            elif isinstance(action, RecordEvent):
                events.append(action)
            elif not isinstance(action, WakeAfter):
                others.append(action)
        if any(isinstance(action, AdoptPod) for action in others) and not await self._may_adopt():
            others = [action for action in others if not isinstance(action, AdoptPod)]
        # One pod goes ahead alone, so that a template which is refused costs one request.
        ahead = len(creates) if self.writes.creates_work else 1
        await self._run(deque([*statuses, *creates[:ahead], *others]))
        await self._run(deque(creates[ahead:]))
        if self._job and not self.status_refused:
            for event in events:
                self._wiring.observer.announce(self._job, event)

    async def _run(self, pending: deque[Any]) -> None:
        if len(pending) <= 1:
            await self._lane(pending)
        else:
            lanes = min(WRITES_PER_JOB, len(pending))
            await asyncio.gather(*(self._lane(pending) for _ in range(lanes)))

    async def _lane(self, pending: deque[CreatePod | WriteStatus | DeleteJob | PodWrite]) -> None:
        while pending:
            action = pending.popleft()
            try:
                if isinstance(action, CreatePod):
                    await self._create(action)
                elif isinstance(action, WriteStatus):
                    await self._write_status(action)
                elif isinstance(action, DeleteJob):
                    await self._change(self._view.jobs, action.job, to_request(action))
                else:
                    await self._write_pod(action)
            except Exception as error:
                self.errors.append(error)
                if isinstance(error, TransportError) or getattr(error, "code", None) == 429:
                    pending.clear()  # The rest would only add to the server's trouble.

    async def _send(self, request: Request) -> Json:
        async with self._wiring.turns:
            return await send_request(self._wiring.backend, request)

    async def _change(self, cache: Informer[Any], seen: Job | Pod, request: Request) -> Json | None:
        """The reply, or None if the write failed only because the object had moved on."""
        try:
            reply = await self._send(request)
        except ApiError as error:
            if error.code not in (404, 409, 422) and not error.may_have_applied:
                raise
            if not await self._has_moved_on(cache, seen):
                raise
            self.was_stale = True
            return None
        if reply.get("kind") == "Status":
            cache.discard(seen.namespace, seen.name, seen.uid)
        else:
            cache.observe(reply)
        return reply

    async def _has_moved_on(self, cache: Informer[Any], seen: Job | Pod) -> bool:
        try:
            found = await cache.refresh(seen.namespace, seen.name)
        except BackendError:
            return False
        if found and found["metadata"]["resourceVersion"] == seen.resource_version:
            return False
        return cache.get(seen.namespace, seen.name) is not seen

    async def _write_status(self, action: WriteStatus) -> None:
        job, self.status_refused = action.job, True
        try:
            reply = await self._change(self._view.jobs, job, to_request(action))
            if reply and reply["metadata"]["resourceVersion"] == job.resource_version:
                raise _Unfit("the CRD prunes it: set x-kubernetes-preserve-unknown-fields on it")
        except Exception as error:
            code = error.code if isinstance(error, ApiError) else None
            if (
                code == 422
                and "status.startTime" in str(error)
                and not self.writes.strict_start_time
            ):
                self.writes = self.writes.start_time_refused()
                return
            if _is_lasting(error):
                hint = ". Has the CRD a status subresource?" if code == 404 else ""
                message = f"Cannot store the status: {error}{hint}"
                self._wiring.observer.announce(
                    job, RecordEvent("Warning", "StatusNotStored", message)
                )
            raise
        stored = self._view.job(key_of(job))
        # The write may have landed although its reply was lost.
        self.status_refused = reply is None and not (stored and stored.status == action.status)

    async def _write_pod(self, action: PodWrite) -> None:
        job, observer = self._job, self._wiring.observer
        try:
            reply = await self._change(self._view.pods, action.pod, to_request(action))
        except BackendError as error:
            if job and isinstance(action, DeletePod | StopPod) and _is_lasting(error):
                verb = "Delete" if isinstance(action, DeletePod) else "Stop"
                message = f"Cannot {verb.lower()} pod {action.pod.name}: {error}"
                observer.announce(job, RecordEvent("Warning", f"Failed{verb}", message))
            raise
        if reply and job and isinstance(action, DeletePod):
            observer.deleted(job, action.pod)
        if self.writes.refusal and isinstance(action, ReleasePod):
            self.writes = self.writes.pod_ended(self._wiring.backend.clock.now())

    async def _may_adopt(self) -> bool:
        assert self._job
        try:
            live = await self._view.read_live(key_of(self._job))
        except BackendError as error:
            self.errors.append(error)
            return False
        return live is not None and not live["metadata"].get("deletionTimestamp")

    async def _create(self, action: CreatePod) -> None:
        job = self._job
        assert job
        if self._create_failed:
            return
        try:
            reply = await self._send(to_request(await self._after_hook(job, action)))
            self._view.pods.observe(reply)
            _require_trackable(job, action, reply, "an admission webhook")
        except BackendError as error:
            await self._recover(job, action, error)
        else:
            self.writes = self.writes.created()
            self._wiring.observer.created(job, action.name)

    async def _after_hook(self, job: Job, action: CreatePod) -> CreatePod:
        hook = self._wiring.before_create
        if hook is None:
            return action
        manifest = copy.deepcopy(action.manifest)
        try:
            async with self._wiring.backend.clock.timeout(HOOK_SECONDS):
                result = hook(job, manifest)
                manifest = (await result if inspect.isawaitable(result) else result) or manifest
            _require_trackable(job, action, manifest, "it")
        except (Exception, asyncio.CancelledError) as error:
            if is_cancellation(error):
                raise
            logger.exception("before_create failed for %s", key_of(job))
            raise _Unfit(f"before_create failed: {type(error).__name__}: {error}") from error
        return evolve(action, manifest=manifest)

    async def _recover(self, job: Job, action: CreatePod, error: BackendError) -> None:
        """Find out what a failed create left behind."""
        name_in_use = isinstance(error, ApiError) and error.reason == "AlreadyExists"
        if name_in_use or error.may_have_applied:
            with suppress(BackendError):
                if holder := await self._view.pods.refresh(job.namespace, action.name):
                    self._meet(job, action, Pod.from_json(holder))
                    if not name_in_use:
                        self._wiring.observer.created(job, action.name)
                    return
        self._create_failed = True
        causes = error.details.get("causes") or () if isinstance(error, ApiError) else ()
        doomed = any(cause.get("reason") == "NamespaceTerminating" for cause in causes)
        self.writes = self.writes.create_failed(
            action.slot,
            str(error),
            self._wiring.backend.clock.now(),
            in_doubt=name_in_use or error.may_have_applied,
            retry=not doomed,
        )
        if not doomed:
            self._wiring.observer.create_failed(job, error)

    def _meet(self, job: Job, action: CreatePod, holder: Pod) -> None:
        self.was_stale = True
        selected = job.spec.selector.matches(holder.labels)
        own = selected and holder.owner is not None and holder.owner.uid == job.uid
        if own and not holder.settled and (holder.index, holder.ordinal) == action.slot:
            self.writes = self.writes.created()
        elif selected and holder.owner is None and not holder.deleting:
            # It is adopted, and keeps its name.
            self.met_overlooked = True
        else:
            self.writes = self.writes.name_taken(action.slot)
            self.met_overlooked |= own and holder.settled


def _is_lasting(error: Exception) -> bool:
    """Whether it takes a person, and not just a retry, to cure it."""
    if isinstance(error, ApiError):
        return not error.may_have_applied and error.code not in (409, 429)
    return isinstance(error, _Unfit) or not isinstance(error, BackendError)


def _require_trackable(job: Job, action: CreatePod, pod: Json, culprit: str) -> None:
    """A pod that its Job cannot follow would be replaced at once, and without end."""
    meta, wanted = pod["metadata"], action.manifest["metadata"]
    owner = controller_of(meta)
    intact = {
        "name": (meta.get("namespace"), meta.get("name")) == (job.namespace, action.name),
        "ownerReference": owner is not None and owner.uid == job.uid,
        "finalizer": keys.FINALIZER in (meta.get("finalizers") or ()),
        "selected labels": job.spec.selector.matches(meta.get("labels") or {}),
        "annotations": all(
            (meta.get("annotations") or {}).get(key) == wanted["annotations"].get(key)
            for key in (keys.ORDINAL, keys.COMPLETION_INDEX)
        ),
    }
    if not all(intact.values()):
        lost = ", ".join(part for part, kept in intact.items() if not kept)
        raise _Unfit(f"{culprit} changed the pod's {lost}, by which its Job follows it")
