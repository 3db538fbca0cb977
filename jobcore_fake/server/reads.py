"""GET requests: an object, a list, a watch or a log."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncGenerator, Hashable
from contextlib import aclosing, nullcontext
from functools import partial

from jobcore.backend import ApiError
from jobcore.backend_wrapper import Call
from jobcore.clock import Clock
from jobcore.model.resources import EVENTS
from jobcore.model.wire import Json
from jobcore_fake.api import ApiServer
from jobcore_fake.api.errors import bad_request, not_allowed
from jobcore_fake.jobs import ObjectKey
from jobcore_fake.server.chaos import HttpChaos
from jobcore_fake.server.formats import ReplyFormat
from jobcore_fake.server.messages import HttpRequest, HttpResponse, encode, status_of
from jobcore_fake.server.paths import RequestTarget
from jobcore_fake.server.query import Query, check_list_options, log_options
from jobcore_fake.server.stream import StreamedBody
from jobcore_fake.time.clients import Pacer
from jobcore_fake.time.deadlines import Waiter
from jobcore_fake.time.polls import Read

_BY_NAME = "metadata.name="
_BOOKMARK_START = b'{"type":"BOOKMARK"'


class Reader:
    def __init__(self, api: ApiServer, clock: Clock, pacer: Pacer, chaos: HttpChaos) -> None:
        self._chaos = chaos
        self._api = api
        self._clock = clock
        self._pacer = pacer
        self.tasks: set[asyncio.Task[None]] = set()

    async def read(
        self, request: HttpRequest, target: RequestTarget, query: Query, form: ReplyFormat
    ) -> HttpResponse:
        if target.subresource not in ("", "status"):
            raise not_allowed()
        if is_watch(target, query):
            return self._watch(request.client, target, query, form)
        if not query.text("continue"):
            await self._pacer.before_read(self._as_read(request, target, query))
        if target.name:
            return HttpResponse.of(
                form.one(self._api.get(target.resource, target.namespace, target.name))
            )
        return HttpResponse.of(form.many(self._list(target, query)))

    async def logs(self, request: HttpRequest, target: RequestTarget, query: Query) -> HttpResponse:
        await self._pacer.before_read(self._as_read(request, target, query))
        options = log_options(query, target.name, self._clock.now())
        source = self._api.logs(
            target.namespace or "", target.name, query.text("container"), options
        )
        if "nodeName" not in self._api.get(target.resource, target.namespace, target.name)["spec"]:
            return HttpResponse(204, b"", "text/plain")
        if options.follow:
            call = Call("logs", target.resource, target.namespace, target.name)
            source = self._chaos._stream(request.client, call, source)
            return HttpResponse(200, self._stream(source, target, query), "text/plain")
        async with aclosing(source):
            return HttpResponse(200, b"".join([chunk async for chunk in source]), "text/plain")

    def _as_read(self, request: HttpRequest, target: RequestTarget, query: Query) -> Read:
        def objects() -> list[Json]:
            if not target.name:
                return list(self._list(target, query)["items"])
            found = self._api.peek(target.resource, target.namespace, target.name)
            return [found] if found else []

        return Read(_key(target, query), _signature(request), not target.name, objects)

    def _list(self, target: RequestTarget, query: Query) -> Json:
        check_list_options(query, watch=False)
        version, match = query.text("resourceVersion"), query.text("resourceVersionMatch")
        self._check_reached(version)
        limit = max(query.integer("limit") or 0, 0)
        exact = match == "Exact" or (limit and not match and version != "0")
        return self._api.list(
            target.resource,
            target.namespace,
            label_selector=query.text("labelSelector"),
            field_selector=query.text("fieldSelector"),
            limit=limit or None,
            continue_token=query.text("continue") or None,
            resource_version=version if exact else "",
        )

    def _check_reached(self, version: str) -> None:
        if version and int(version) > (current := self._api.resource_version):
            cause = {"reason": "ResourceVersionTooLarge", "message": "Too large resource version"}
            message = f"Timeout: Too large resource version: {version}, current: {current}"
            raise ApiError(504, "Timeout", message, {"causes": [cause], "retryAfterSeconds": 1})

    def _watch(
        self, client: str, target: RequestTarget, query: Query, form: ReplyFormat
    ) -> HttpResponse:
        check_list_options(query, watch=True)
        timeout = query.integer("timeoutSeconds") or None
        if "/" in target.name or "," in target.name:
            raise bad_request(f'"{target.name}" is not the name of an object')
        by_name = target.name and _BY_NAME + target.name
        fields = ",".join(filter(None, (by_name, query.text("fieldSelector"))))
        labels = query.text("labelSelector")
        version, opening = query.text("resourceVersion"), []
        if query.flag("sendInitialEvents"):
            self._check_reached(version)
            page = self._api.list(
                target.resource, target.namespace, label_selector=labels, field_selector=fields
            )
            version = page["metadata"]["resourceVersion"]
            mark = {
                "resourceVersion": version,
                "annotations": {"k8s.io/initial-events-end": "true"},
            }
            opening = [_event("ADDED", form.one(item)) for item in page["items"]]
            opening.append(_event("BOOKMARK", form.bookmark(mark)))
        elif "sendInitialEvents" in query and version in ("", "0"):
            version = str(self._api.resource_version)
        watch = self._api.watch(
            target.resource,
            target.namespace,
            resource_version=version,
            bookmarks=query.flag("allowWatchBookmarks"),
            label_selector=labels,
            field_selector=fields,
        )

        async def lines() -> AsyncGenerator[bytes, None]:
            yield b"".join(opening)
            call = Call("watch", target.resource, options={"resource_version": version})
            events = self._chaos._stream(client, call, (event async for event in watch))
            try:
                async with aclosing(events):
                    async for kind, obj in events:
                        is_bookmark = kind == "BOOKMARK"
                        shown = form.bookmark(obj["metadata"]) if is_bookmark else form.one(obj)
                        yield _event(kind, shown)
            except ApiError as error:
                yield _event("ERROR", status_of(error))

        stream = self._stream(lines(), target, query, timeout)
        stream.task.add_done_callback(lambda _: watch.close())
        return HttpResponse(200, stream)

    def _stream(
        self,
        source: AsyncGenerator[bytes, None],
        target: RequestTarget,
        query: Query,
        timeout: int | None = None,
    ) -> StreamedBody:
        key = _key(target, query)
        waiting = partial(self._pacer.watching, Waiter(key, time.monotonic()))
        awaits_work = target.resource == EVENTS or self._pacer.awaits_work(key)
        stream = StreamedBody(
            self._announced(source),
            timeout=timeout,
            waiting=waiting if awaits_work else nullcontext,
        )
        self.tasks.add(stream.task)
        stream.task.add_done_callback(self.tasks.discard)
        return stream

    async def _announced(self, source: AsyncGenerator[bytes, None]) -> AsyncGenerator[bytes, None]:
        """Tell a test's wait whenever the client has something to react to."""
        note_stream = self._pacer.activity.note_stream
        note_stream()
        try:
            async with aclosing(source):
                async for chunk in source:
                    if not chunk.startswith(_BOOKMARK_START):
                        note_stream()
                    yield chunk
        finally:
            note_stream()  # The client may open the stream again.


def is_watch(target: RequestTarget, query: Query) -> bool:
    return target.watch or (not target.name and query.flag("watch"))


def _event(kind: str, obj: Json) -> bytes:
    return encode({"type": kind, "object": obj})


def _key(target: RequestTarget, query: Query) -> ObjectKey:
    name = target.name or query.text("fieldSelector").removeprefix(_BY_NAME).lstrip("=")
    return target.resource, target.namespace, name


def _signature(request: HttpRequest) -> Hashable:
    """Equal for a read and its repeat, which makes the repeat a poll.

    Most kubectl commands start with the same GET, so the command's name is part of the signature.
    """
    return request.target, request.headers.get("accept"), request.headers.get("kubectl-command")
