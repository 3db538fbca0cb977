"""One run of a reconciler on one object: refresh the cache, call the function, and requeue."""

import asyncio
import inspect
import logging
import math
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial
from random import Random
from typing import Any, Generic, TypeAlias, TypeVar

from attrs import frozen

from jobcore.backend import ApiError, BackendError
from jobcore.backend_wrapper import MissingVerb
from jobcore.conversion import Misfit
from jobcore.model.resources import Resource
from jobcore.model.resources import T as ObjectT
from jobcore.model.wire import Json
from jobcore.runtime.api_errors import is_malformed
from jobcore.runtime.client import HOT_LOOP_RUNS, Client, ClientConfig, ReconcileState, Writer
from jobcore.runtime.errors import log_error
from jobcore.runtime.informer import present
from jobcore.runtime.informer.reshaping import reshaped
from jobcore.runtime.objects import ObjectKey, copy_json
from jobcore.runtime.queue import ExponentialBackoff, QueueMetrics, WorkQueue, log_retry
from jobcore.runtime.reconciler.loop_share import LoopShare
from jobcore.runtime.service import is_cancellation

T = TypeVar("T")
logger = logging.getLogger(__name__)

RETRY_BASE, RETRY_MAX = 0.05, 300
HOT_LOOP_PAUSE = 1
DEFAULT_TIMEOUT = 3600
ROUTINE_REFUSALS = 3  # A few 404s and 409s in a row only mean that the cache was behind.
PASSING_FAILURES = 10  # About a minute of 429s, 5xx or silence may only be a busy server.
HOPELESS_FAILURES = 50  # A request that has failed for hours is logged as a bug would be.

Reconcile: TypeAlias = Callable[[T, Client], Awaitable[float | timedelta | None]]


class NeverRests(Exception):
    """A reconciler keeps waking itself. This is logged, and on the fake it fails the test."""


@frozen
class Finalizer(Generic[ObjectT]):
    """Work that must be done before an object can go.

    The name, such as "example.com/buckets", is stored in the object before its first reconcile.
    Once the object is deleted, `clean_up` is called in place of the reconcile function, and the
    name is removed only when it has returned None. It may run again after that, as after a crash.
    """

    name: str
    clean_up: Reconcile[ObjectT]

    def __attrs_post_init__(self) -> None:
        domain, _, rest = self.name.partition("/")
        if not (domain and rest):
            raise ValueError(f"a finalizer's name looks like example.com/name, not {self.name!r}")


class Runner:
    def __init__(
        self,
        resource: Resource,
        config: ClientConfig,
        reconcile: Reconcile[Any],
        finalizer: Finalizer | None,
        expected_errors: tuple[type[Exception], ...],
        timeout: float | None,
        metrics: QueueMetrics | None,
    ) -> None:
        self._resource, self._config = resource, config
        self._reconcile, self._finalizer = reconcile, finalizer
        self._expected_errors, self._timeout = (expected_errors, Misfit), timeout
        self._backend = config.backend
        self._clock = clock = config.backend.clock
        self._loop_share = LoopShare(clock)
        self._states: dict[ObjectKey, ReconcileState] = {}
        # No token bucket: objects that keep failing would delay the retries of all the others.
        backoff = ExponentialBackoff(RETRY_BASE, RETRY_MAX, Random(clock.now()))
        self.queue: WorkQueue[ObjectKey] = WorkQueue(backoff, clock=clock, metrics=metrics)

    def enqueue(self, key: ObjectKey, changed: Json) -> None:
        if state := self._states.get(key):
            state.woken_by.add(changed["metadata"]["resourceVersion"])
        self.queue.add(key)

    async def run(self, key: ObjectKey) -> None:
        await self._loop_share.run(partial(self._run, key))

    async def _run(self, key: ObjectKey) -> None:
        self.queue.cancel_timer(key)  # Each run says anew when to come back.
        state = self._states.setdefault(key, ReconcileState())
        state.start_run()
        if state.self_caused_runs >= HOT_LOOP_RUNS:
            await self._slow_down(key, state)
        try:
            await self._refresh_stale(state)
            obj = self._cached(key)
            delay = await self._call(key, obj, state) if obj else None
        except Exception as error:
            self._record_failure(key, error)
            raise
        if delay is not None and delay < math.inf:
            state.requeued_at_once = delay <= 0
            self.queue.add_after(key, delay)
        if obj is None or state.is_empty:
            del self._states[key]

    async def _slow_down(self, key: ObjectKey, state: ReconcileState) -> None:
        if state.self_caused_runs == HOT_LOOP_RUNS:
            error = self._never_rests(key, state)
            if isinstance(error, self._expected_errors):
                logger.warning("%s. It now runs once a second", error)
            else:
                log_error(self._backend, error, "%s. It now runs once a second", error)
        await self._clock.sleep(HOT_LOOP_PAUSE)

    def _never_rests(self, key: ObjectKey, state: ReconcileState) -> NeverRests:
        is_deleted = (self._cached(key) or {}).get("metadata", {}).get("deletionTimestamp")
        function = self._finalizer.clean_up if self._finalizer and is_deleted else self._reconcile
        cause = "keeps returning 0"
        if state.last_write:
            cause = (
                f"has woken itself {HOT_LOOP_RUNS} times in a row, last by a write to "
                f"{state.last_write}. Write only what has changed, or give the Reconciler "
                "when=ignore_status"
            )
        return NeverRests(f"{key} never rests: {_describe(function)} {cause}")

    async def _refresh_stale(self, state: ReconcileState) -> None:
        """Read from the server each object to which a write failed."""
        for key in list(state.stale):
            informer = self._config.informers.get(key.resource)
            if informer and informer.covers(key.namespace):
                await informer.refresh(key.namespace or None, key.name)
            del state.stale[key]
        for key in list(state.unanswered):
            if self._cached(key):
                del state.unanswered[key]

    def _cached(self, key: ObjectKey) -> Json | None:
        return self._config.informers[key.resource].get(key.namespace, key.name)

    async def _call(self, key: ObjectKey, obj: Json, state: ReconcileState) -> float | None:
        if obj["kind"] != key.resource.kind:  # Children would never be matched to this owner.
            raise ValueError(
                f"the kind of {key.resource} is {obj['kind']}, not {key.resource.kind}: "
                "correct the Resource"
            )
        writer = Writer(self._config, key, obj, state)
        client, finalizer = Client(writer), self._finalizer
        names = obj["metadata"].get("finalizers") or []
        is_deleted = obj["metadata"].get("deletionTimestamp")
        if is_deleted and not (finalizer and finalizer.name in names):
            return None
        try:
            given = present(self._resource, copy_json(obj))
        except Misfit as error:  # Only a change can cure it, and a change causes another run.
            self._config.report_misfit(obj, error)
            return None
        if finalizer and finalizer.name not in names:
            await _set_finalizers(client, writer, [*names, finalizer.name])
            # The reply is the whole object, of which the function expects only the cached part.
            is_cut = self._resource.narrowing.reshapes
            obj = reshaped(self._resource, writer.object) if is_cut else writer.object
            given = present(self._resource, copy_json(obj))
        if not (finalizer and is_deleted):
            return await self._invoke(self._reconcile, given, client)
        delay = await self._invoke(finalizer.clean_up, given, client)
        if delay is None:
            names = writer.object["metadata"].get("finalizers") or []
            others = [name for name in names if name != finalizer.name]
            await _set_finalizers(client, writer, others)
        return delay

    async def _invoke(self, function: Reconcile[Any], obj: object, client: Client) -> float | None:
        call = function(obj, client)
        if not inspect.isawaitable(call):
            raise TypeError(f"{_describe(function)} must be an async function")
        result = await self._within_timeout(function, call)
        if result is None:
            return None
        seconds = result.total_seconds() if isinstance(result, timedelta) else result
        if isinstance(seconds, bool) or not isinstance(seconds, int | float) or math.isnan(seconds):
            raise TypeError(
                f"{_describe(function)} returned {result!r}: return None when done, or the seconds "
                "after which to come back. To write a status, use client.set_status()"
            )
        return seconds

    async def _within_timeout(self, function: Reconcile[Any], call: Awaitable[T]) -> T:
        cancelled = False
        # The default is in real time: a virtual clock may skip days while a call awaits a thread.
        limit = (
            asyncio.timeout(DEFAULT_TIMEOUT)
            if self._timeout is None
            else self._clock.timeout(self._timeout, background=True)
        )
        try:
            async with limit:
                try:
                    return await call
                except asyncio.CancelledError as error:
                    if cancelled := is_cancellation(error):
                        raise
                    message = f"{_describe(function)} awaited something cancelled"
                    raise RuntimeError(message) from error
        except TimeoutError as error:
            if not cancelled:  # The function raised a TimeoutError of its own.
                raise
            raise TimeoutError(
                f"{_describe(function)} was cancelled after {self._timeout or DEFAULT_TIMEOUT:g} "
                "s: return the seconds after which to come back, or give the Reconciler a longer "
                "timeout"
            ) from error

    def _record_failure(self, key: ObjectKey, error: Exception) -> None:
        """Tell the object's owner of a failure that may not pass by itself."""
        cause = max(_leaves(error), key=_is_bug)
        if self.queue.failures(key) >= _retries_before_event(cause) and (obj := self._cached(key)):
            message = f"{type(cause).__name__}: {cause}".removesuffix(": ")
            self._config.events.record(obj, "Warning", "ReconcileFailed", message)

    def log_failure(self, key: ObjectKey, error: BaseException) -> None:
        if isinstance(error, Exception) and self._needs_a_person(error, self.queue.failures(key)):
            error.add_note(f"Raised while reconciling {key}.")
            log_error(self._backend, error, "%s will be retried: %s", key, error)
        else:
            log_retry(key, error)

    def _needs_a_person(self, error: Exception, retries: int) -> bool:
        return not isinstance(error, self._expected_errors) and any(
            retries >= _retries_before_error(cause)
            for cause in _leaves(error)
            if not isinstance(cause, self._expected_errors)
        )


def _is_bug(error: Exception) -> bool:
    is_from_server = isinstance(error, BackendError) and not isinstance(error, MissingVerb)
    return not is_from_server or is_malformed(error)


def _leaves(error: Exception) -> list[Exception]:
    """A TaskGroup wraps its tasks' errors in a group, whose own message says nothing."""
    if isinstance(error, ExceptionGroup):
        return [leaf for each in error.exceptions for leaf in _leaves(each)]
    return [error]


def _retries_before_error(error: Exception) -> int:
    if _is_bug(error):
        return 0
    is_invalid = isinstance(error, ApiError) and error.code in (400, 422)
    return PASSING_FAILURES if is_invalid else HOPELESS_FAILURES


def _retries_before_event(error: Exception) -> int:
    if _is_bug(error):
        return 0
    if not isinstance(error, ApiError) or error.may_have_applied or error.code == 429:
        return PASSING_FAILURES
    return ROUTINE_REFUSALS if error.code in (404, 409) else 0


async def _set_finalizers(client: Client, writer: Writer, names: list[str]) -> None:
    # The patch carries the version that was read, so another controller's finalizer is never lost.
    await client.patch(writer.key.resource, writer.object, {"metadata": {"finalizers": names}})


def _describe(function: object) -> str:
    code = getattr(function, "__code__", None)
    return f"{code.co_name} ({code.co_filename}:{code.co_firstlineno})" if code else repr(function)
