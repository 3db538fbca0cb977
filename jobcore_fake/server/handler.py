"""The Kubernetes HTTP API, whatever carries it: a request in, a reply out."""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from attrs import evolve

from jobcore.backend import ApiError, TransportError
from jobcore.backend_wrapper import Call
from jobcore.model.resources import PODS
from jobcore_fake.api.errors import bad_request, not_allowed, not_served
from jobcore_fake.api.kinds.custom import ServedVersion
from jobcore_fake.server import fault_settings
from jobcore_fake.server.bodies import APPLY, read_object
from jobcore_fake.server.chaos import HttpChaos
from jobcore_fake.server.discovery import describe
from jobcore_fake.server.formats import ReplyFormat
from jobcore_fake.server.messages import MAX_BODY, HttpRequest, HttpResponse, too_large
from jobcore_fake.server.paths import RequestTarget, find_target, split_path
from jobcore_fake.server.query import Query
from jobcore_fake.server.reads import Reader, is_watch
from jobcore_fake.server.reviews import answer_review, find_review
from jobcore_fake.server.writes import scale_of, write
from jobcore_fake.time.clients import Pacer

if TYPE_CHECKING:
    from jobcore_fake import FakeCluster, SyncFakeCluster

_POD_SUBRESOURCES = ("log", "eviction", "binding")
_UNSUPPORTED_SUBRESOURCES = {
    "pods": {"exec", "attach", "portforward", "proxy", "ephemeralcontainers", "resize"},
    "nodes": {"proxy"},
    "services": {"proxy"},
    "serviceaccounts": {"token"},
}
_log = logging.getLogger(__name__)


class Handler:
    """Create and use a Handler on the cluster's loop."""

    def __init__(
        self, cluster: FakeCluster | SyncFakeCluster, chaos: HttpChaos, pacer: Pacer
    ) -> None:
        self._api = cluster.api
        self._clock = cluster.clock
        self._pacer = pacer
        self._chaos = chaos
        self._reader = Reader(cluster.api, cluster.clock, pacer, chaos)

    async def handle(self, request: HttpRequest) -> HttpResponse:
        """Raises TransportError if a fault is to break the connection."""
        try:
            return await self._route(request)
        except TransportError:
            raise
        except ApiError as error:
            return HttpResponse.failure(error)
        except Exception as error:
            _log.exception("the fake API server failed on %s %r", request.method, request.target)
            message = f"Internal error occurred: {error!r}"
            return HttpResponse.failure(ApiError(500, "InternalError", message))

    def stop(self) -> list[asyncio.Task[None]]:
        """Cancel the streams and the pacer, and return their tasks."""
        tasks = [*self._reader.tasks, *filter(None, [self._pacer.task])]
        for task in tasks:
            task.cancel()
        return tasks

    async def _route(self, request: HttpRequest) -> HttpResponse:
        if len(request.body) > MAX_BODY:
            raise too_large()
        if any(name.startswith("impersonate-") for name in request.headers):
            raise _unsupported("impersonation: it has no RBAC, so every request would be allowed")
        path, _, query_text = request.target.partition("?")
        parts, query = split_path(path), Query(query_text)
        if parts == fault_settings.PATH:
            return fault_settings.answer_settings(self._api, self._chaos, request)
        if review := find_review(parts):
            if request.method != "POST":
                raise not_allowed()
            return HttpResponse.of(answer_review(review, read_object(request, review.kind)), 201)
        target = find_target(self._api, parts)
        if target is None:
            reply = describe(self._api, parts, request.headers.get("host", ""))
            if request.method != "GET":
                raise not_allowed()
            return reply
        reply = await self._answer(request, target, query)
        if isinstance(target.served, ServedVersion) and target.served.warning:
            return evolve(reply, warnings=(target.served.warning, *reply.warnings))
        return reply

    async def _answer(
        self, request: HttpRequest, target: RequestTarget, query: Query
    ) -> HttpResponse:
        _check_subresource(target)
        call = _as_call(request, target, query)
        through_faults = partial(self._chaos._request, request.client, call)
        if call.verb == "logs":
            return await through_faults(partial(self._reader.logs, request, target, query))

        async def answer_scale() -> HttpResponse:
            return HttpResponse.of(scale_of(self._api, target).get())

        if request.method == "GET" and target.subresource == "scale":
            return await through_faults(answer_scale)
        form = ReplyFormat.negotiate(request, query, target.served, self._clock)
        if request.method == "GET":
            return await through_faults(partial(self._reader.read, request, target, query, form))

        async def answer_write() -> HttpResponse:
            return write(self._api, request, target, query, form)

        await self._pacer.before_write(target.resource)
        return await through_faults(answer_write)


def _as_call(request: HttpRequest, target: RequestTarget, query: Query) -> Call:
    """As much of the matching Backend call as the fault injector reads."""
    verb, body = _verb(request, target, query), None
    if verb == "create" and not target.name:  # The body has the object's name.
        with suppress(ApiError):  # `write` reports a bad body.
            body = read_object(request, None if target.served.definition else target.resource.kind)
    options = {"subresource": target.subresource}
    return Call(verb, target.resource, target.namespace, target.name, body, options)


def _verb(request: HttpRequest, target: RequestTarget, query: Query) -> str:
    """The name of the Backend method that makes such a request."""
    match request.method:
        case "GET" if target.subresource == "log":
            return "logs"
        case "GET":
            return "watch" if is_watch(target, query) else "get" if target.name else "list"
        case "POST":
            return "create"
        case "PUT":
            return "update_status" if target.subresource == "status" else "replace"
        case "PATCH":
            return "apply" if request.content_type == APPLY else "patch"
        case "DELETE":
            return "delete"
    raise not_allowed()


def _check_subresource(target: RequestTarget) -> None:
    name, on_pod = target.subresource, target.resource == PODS
    if not target.served.definition and name in _UNSUPPORTED_SUBRESOURCES.get(
        target.resource.plural, ()
    ):
        raise _unsupported(f"{target.resource.plural}/{name}")
    if name == "scale" or (name == "status" and target.served.has_status):
        return
    if name and not (on_pod and name in _POD_SUBRESOURCES):
        raise not_served()


def _unsupported(what: str) -> ApiError:
    return bad_request(f"jobcore's fake API server does not support {what}")
