"""Kubernetes Events, sent in the background and thinned out so that they cannot flood a cluster."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Literal

from attrs import Factory, define

from jobcore.backend import ApiError, Backend, BackendError
from jobcore.model.resources import EVENTS
from jobcore.model.wire import Json, format_time
from jobcore.runtime.service import Service, background

logger = logging.getLogger(__name__)

BURST = 25
SECONDS_PER_TOKEN = 300
DISTINCT_MESSAGES = 9
SIMILAR_SECONDS = 600  # After so long without an Event, new messages are not combined.
OBJECTS_REMEMBERED = 4096
BACKLOG = 1000
RETRY_DELAYS = (1, 4)
FLUSH_SECONDS = 2
LONGEST_MESSAGE = 1024
_COMBINED = "(combined from similar events): "


@define
class _Series:
    """One Event object, whose count rises when it happens again."""

    name: str
    first_seen: float
    count: int = 0
    stored: bool = False


@define
class _ReasonHistory:
    """The Events of one object with one reason, and their token bucket."""

    counted_at: float
    tokens: float = BURST
    series: dict[str, _Series] = Factory(dict)

    def take_token(self, now: float) -> bool:
        self.tokens = min(BURST, self.tokens + max(0, now - self.counted_at) / SECONDS_PER_TOKEN)
        self.counted_at = now
        if self.tokens < 1:
            return False
        self.tokens -= 1
        return True


class EventRecorder(Service):
    """Use it in an `async with`. Events are best effort: some are merged and some dropped.

    Each object has a budget for each reason, so a stream of one reason never hides another.
    """

    def __init__(self, backend: Backend, component: str) -> None:
        self._backend = backend
        self._component = component
        self._histories: OrderedDict[str, dict[str, _ReasonHistory]] = OrderedDict()
        self._backlog: asyncio.Queue[tuple[_Series, Json]] = asyncio.Queue(BACKLOG)
        self._last_stamp = 0

    def record(
        self, obj: Json, type: Literal["Normal", "Warning"], reason: str, message: str
    ) -> None:
        """Never blocks. `obj` needs apiVersion, kind, and its metadata's name and uid."""
        if type not in ("Normal", "Warning"):
            raise ValueError(f"an event's type is Normal or Warning, not {type!r}")
        meta, now = obj["metadata"], self._backend.clock.now()
        history = self._history(meta["uid"], reason, now)
        series_key = message = message[:LONGEST_MESSAGE]
        overflows = series_key not in history.series and len(history.series) >= DISTINCT_MESSAGES
        if overflows and now - history.counted_at > SIMILAR_SECONDS:
            history.series.clear()
        elif overflows:
            series_key, message = _COMBINED, _COMBINED + message
        if series_key not in history.series:
            self._last_stamp = max(self._last_stamp + 1, int(now * 1e9))
            name = f"{meta['name'][:230].rstrip('.-')}.{self._last_stamp:x}"
            history.series[series_key] = _Series(name, now)
        series = history.series[series_key]
        series.count += 1
        if not history.take_token(now) or self._backlog.full():
            return
        subject = {key: meta[key] for key in ("namespace", "name", "uid") if key in meta}
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"namespace": meta.get("namespace") or "default", "name": series.name},
            "involvedObject": {"apiVersion": obj["apiVersion"], "kind": obj["kind"], **subject},
            "type": type,
            "reason": reason,
            "message": message,
            "count": series.count,
            "firstTimestamp": format_time(series.first_seen),
            "lastTimestamp": format_time(now),
            "source": {"component": self._component},
            "reportingComponent": self._component,
        }
        self._backlog.put_nowait((series, event))

    def forget(self, uid: str) -> None:
        """Free what is remembered of an object that has gone."""
        self._histories.pop(uid, None)

    def _history(self, uid: str, reason: str, now: float) -> _ReasonHistory:
        by_reason = self._histories.setdefault(uid, {})
        self._histories.move_to_end(uid)
        if len(self._histories) > OBJECTS_REMEMBERED:
            self._histories.popitem(last=False)
        if reason not in by_reason:
            by_reason[reason] = _ReasonHistory(now)
        return by_reason[reason]

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        async with background(self._send_backlog()):
            yield
            with suppress(TimeoutError):
                async with self._backend.clock.shutdown_timeout(FLUSH_SECONDS):
                    await self._backlog.join()

    async def _send_backlog(self) -> None:
        # One at a time, which keeps their order and leaves the server to more urgent writes.
        while True:
            series, event = await self._backlog.get()
            for delay in (*RETRY_DELAYS, None):
                try:
                    await self._send(series, event)
                    break
                except BackendError as error:
                    refused = isinstance(error, ApiError) and error.code < 500 and error.code != 429
                    if refused or delay is None:
                        logger.info("Dropping a %s event: %s", event["reason"], error)
                        break
                    await self._backend.clock.sleep(delay)
            self._backlog.task_done()

    async def _send(self, series: _Series, event: Json) -> None:
        namespace = event["metadata"]["namespace"]
        try:
            if series.stored:
                news = {key: event[key] for key in ("count", "lastTimestamp", "message")}
                await self._backend.patch(EVENTS, namespace, series.name, news)
            else:
                await self._backend.create(EVENTS, namespace, event)
        except ApiError as error:
            if series.stored and error.code == 404:  # Events expire.
                await self._backend.create(EVENTS, namespace, event)
            elif error.reason != "AlreadyExists":
                raise
        series.stored = True
