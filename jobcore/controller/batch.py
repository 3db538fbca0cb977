"""Carrying out the writes of one sync, and feeding each reply back into the caches."""

import asyncio
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from attrs import frozen

from jobcore.backend import ApiError, Backend, BackendError, TransportError
from jobcore.controller.hooks import (
    BeforeCreate,
    UselessWrite,
    require_trackable,
    run_before_create,
)
from jobcore.controller.observer import Observer
from jobcore.controller.server_time import ServerTime
from jobcore.controller.view import View, key_of
from jobcore.controller.window import WriteWindow
from jobcore.job import Job
from jobcore.model.pod import Pod
from jobcore.model.wire import Json
from jobcore.runtime.informer import Informer
from jobcore.sync.actions import (
    Action,
    AdoptPod,
    CreatePod,
    DeleteJob,
    DeletePod,
    PodWrite,
    RecordEvent,
    WakeAfter,
    Write,
    WriteStatus,
)
from jobcore.sync.learning import (
    Reply,
    concerns_one_index,
    namespace_is_terminating,
    refuses_start_time,
)
from jobcore.sync.ledger.overflow import changes_stored_job
from jobcore.sync.requests import to_request
from jobcore.sync.rules import refused_writes
from jobcore.sync.state import JobState


@frozen
class Dependencies:
    """What all batches of one controller share."""

    backend: Backend
    view: View
    observer: Observer
    time: ServerTime
    window: WriteWindow
    before_create: BeforeCreate | None


class Batch:
    """One sync's actions, sorted by kind. After `apply`, its attributes say what came of them."""

    def __init__(
        self, dependencies: Dependencies, state: JobState, actions: Sequence[Action]
    ) -> None:
        self.actions = actions
        self.status_write: WriteStatus | None = None
        self.wake_up: WakeAfter | None = None
        self.creates: list[CreatePod] = []
        self.changes: list[PodWrite | DeleteJob] = []
        self.events: list[RecordEvent] = []
        for action in actions:
            if isinstance(action, CreatePod):
                self.creates.append(action)
            elif isinstance(action, WriteStatus):
                self.status_write = action
            elif isinstance(action, WakeAfter):
                self.wake_up = action
            elif isinstance(action, RecordEvent):
                self.events.append(action)
            else:
                self.changes.append(action)

        self.replies: list[Reply] = []
        self.errors: list[Exception] = []
        self.sync_again = False  # A reply has shown the caches or the request to be out of date.
        self.status_refused = False
        self.retry_after = 0.0  # The seconds for which the server has asked to be left alone.
        self._dependencies = dependencies
        self._view = dependencies.view
        self._state = state
        self._job = state.job
        self._create_failed = False

    async def apply(self) -> None:
        changes = self.changes
        if AdoptPod in map(type, changes) and not await self._may_adopt():
            changes = [action for action in changes if not isinstance(action, AdoptPod)]
        status = [self.status_write] if self.status_write else []
        # One pod goes ahead alone, so that a template which is refused costs one request.
        ahead = len(self.creates) if self._state.writes.creates_work else 1
        await self._run(deque([*status, *self.creates[:ahead], *changes]))
        if self.creates[ahead:]:
            await self._run(deque(self.creates[ahead:]))
        if self._job and not self.status_refused:
            for event in self.events:
                self._dependencies.observer.announce(self._job, event)

    async def _run(self, pending: deque[Write]) -> None:
        if len(pending) <= 1:
            await self._work_through(pending)
        else:
            at_once = min(self._dependencies.window.per_job, len(pending))
            await asyncio.gather(*(self._work_through(pending) for _ in range(at_once)))

    async def _work_through(self, pending: deque[Write]) -> None:
        while pending:
            action = pending.popleft()
            try:
                if isinstance(action, CreatePod):
                    await self._create(action)
                elif isinstance(action, WriteStatus):
                    await self._write_status(action)
                elif isinstance(action, DeleteJob):
                    await self._delete_job(action)
                else:
                    await self._write_pod(action)
            except Exception as error:
                self.errors.append(error)
                if isinstance(error, TransportError) or getattr(error, "code", None) == 429:
                    pending.clear()  # The rest would only add to the server's trouble.

    async def _send(self, action: Write) -> Json:
        try:
            return await self._dependencies.window.send(to_request(action))
        except BackendError as error:
            self.retry_after = max(self.retry_after, error.retry_after)
            raise

    async def _change(self, cache: Informer[Any], seen: Job | Pod, action: Write) -> Json | None:
        """The server's reply, or None if the write failed only because the object had moved on."""
        try:
            stored = await self._send(action)
        except ApiError as error:
            self.replies.append(_failure(action, error))
            if error.code not in (404, 409, 422) and not error.may_have_applied:
                raise
            if not await self._has_moved_on(cache, seen):
                raise
            self.sync_again = True
            return None
        self.replies.append(Reply(action, 200, stored))
        if stored.get("kind") == "Status":
            cache.discard(seen.namespace, seen.name, seen.uid)
        else:
            cache.observe(stored)
        return stored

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
            stored = await self._change(self._view.jobs, job, action)
            unchanged = stored and stored["metadata"]["resourceVersion"] == job.resource_version
            if unchanged and changes_stored_job(action):
                raise UselessWrite(
                    "the CRD prunes it: set x-kubernetes-preserve-unknown-fields on it"
                )
            self.sync_again |= bool(unchanged)
        except Exception as error:
            if self._next_try_will_differ(action, error):
                self.sync_again = True
                return
            if _is_lasting(error):
                missing = isinstance(error, ApiError) and error.code == 404
                hint = ". Has the CRD a status subresource?" if missing else ""
                self._warn("StatusNotStored", f"Cannot store the status: {error}{hint}")
            raise
        cached = self._view.job(key_of(job))
        # The write may have landed although its reply was lost.
        self.status_refused = stored is None and not (cached and cached.status == action.status)

    def _next_try_will_differ(self, action: WriteStatus, error: Exception) -> bool:
        if not isinstance(error, ApiError) or self._state.writes.strict_start_time:
            return False
        return refuses_start_time(_failure(action, error))

    async def _write_pod(self, action: PodWrite) -> None:
        try:
            stored = await self._change(self._view.pods, action.pod, action)
        except BackendError as error:
            if _is_lasting(error):
                self._warn(*refused_writes.describe(action, error))
            raise
        if stored and self._job and isinstance(action, DeletePod):
            self._dependencies.observer.deleted(self._job, action.pod)

    async def _delete_job(self, action: DeleteJob) -> None:
        try:
            await self._change(self._view.jobs, action.job, action)
        except BackendError as error:
            if _is_lasting(error):
                self._warn("FailedDelete", f"Cannot delete the Job after its TTL: {error}")
            raise

    async def _may_adopt(self) -> bool:
        assert self._job
        try:
            live = await self._view.read_live(key_of(self._job))
        except BackendError as error:
            self.errors.append(error)
            return False
        return live is not None and not live["metadata"].get("deletionTimestamp")

    async def _create(self, action: CreatePod) -> None:
        job, dependencies = self._job, self._dependencies
        assert job
        if self._create_failed:
            return
        try:
            sent = action
            if hook := dependencies.before_create:
                sent = await run_before_create(hook, dependencies.backend.clock, job, action)
            asked_at = dependencies.backend.clock.now()
            stored = await self._send(sent)
            dependencies.time.compare_with_created(stored, asked_at)
            self._view.pods.observe(stored)
            require_trackable(job, action, stored, "an admission webhook")
        except BackendError as error:
            await self._look_into_failed_create(job, action, error)
        else:
            self.replies.append(Reply(action, 201, stored))
            dependencies.observer.created(job, action.name)

    async def _look_into_failed_create(
        self, job: Job, action: CreatePod, error: BackendError
    ) -> None:
        name_in_use = isinstance(error, ApiError) and error.reason == "AlreadyExists"
        found = None
        if name_in_use or error.may_have_applied:
            with suppress(BackendError):
                found = await self._view.pods.refresh(job.namespace, action.name)
        reply = _failure(action, error, Pod.from_json(found) if found else None)
        self.replies.append(reply)
        if found:
            self.sync_again = True
            if not name_in_use:
                self._dependencies.observer.created(job, action.name)
            return
        self._create_failed |= not concerns_one_index(reply)
        if not namespace_is_terminating(reply):
            self._dependencies.observer.create_failed(job, error)

    def _warn(self, reason: str, message: str) -> None:
        if self._job:
            self._dependencies.observer.announce(self._job, RecordEvent("Warning", reason, message))


def _failure(action: Write, error: BackendError, holder: Pod | None = None) -> Reply:
    if isinstance(error, ApiError):
        status = {"reason": error.reason, "message": error.message, "details": error.details}
        return Reply(action, error.code, status, holder)
    # What certainly did not land is as good as a refusal by the server.
    return Reply(action, None if error.may_have_applied else 400, {"message": str(error)}, holder)


def _is_lasting(error: Exception) -> bool:
    """Whether it takes a person, and not just a retry, to cure it."""
    if isinstance(error, ApiError):
        return not error.may_have_applied and error.code not in (409, 429)
    return isinstance(error, UselessWrite) or not isinstance(error, BackendError)
