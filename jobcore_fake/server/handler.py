"""The Kubernetes HTTP API, whatever carries it: a request in, a reply out."""

from __future__ import annotations

import asyncio
import logging
from typing import TYPE_CHECKING

from jobcore.backend import ApiError
from jobcore.model.resources import PODS
from jobcore_fake.api.errors import bad_request, not_allowed, not_served
from jobcore_fake.server.discovery import describe
from jobcore_fake.server.formats import ReplyFormat
from jobcore_fake.server.messages import MAX_BODY, HttpRequest, Reply, too_large
from jobcore_fake.server.paths import Target, find_target, split_path
from jobcore_fake.server.query import Query
from jobcore_fake.server.reads import Reader
from jobcore_fake.server.writes import write

if TYPE_CHECKING:
    from jobcore_fake import FakeCluster, SyncFakeCluster

_POD_SUBRESOURCES = ("log", "eviction", "binding")
_UNSUPPORTED_ON_PODS = ("exec", "attach", "portforward", "proxy", "ephemeralcontainers", "resize")
_log = logging.getLogger(__name__)


class Handler:
    """Create and use it on the cluster's loop."""

    def __init__(self, cluster: FakeCluster | SyncFakeCluster, *, skip_time: bool) -> None:
        self._api = cluster.api
        self._clock = cluster.clock
        self._pacer = cluster._pacer(skip_time=skip_time)
        self._reader = Reader(cluster.api, cluster.clock, self._pacer)

    async def handle(self, request: HttpRequest) -> Reply:
        try:
            return await self._route(request)
        except ApiError as error:
            return Reply.failure(error)
        except Exception as error:
            _log.exception("the fake API server failed on %s %r", request.method, request.target)
            message = f"Internal error occurred: {error!r}"
            return Reply.failure(ApiError(500, "InternalError", message))

    @property
    def tasks(self) -> list[asyncio.Task[None]]:
        """What must be cancelled to stop it."""
        return [*self._reader.tasks, *filter(None, [self._pacer.task])]

    async def _route(self, request: HttpRequest) -> Reply:
        if len(request.body) > MAX_BODY:
            raise too_large()
        if any(name.startswith("impersonate-") for name in request.headers):
            raise _unsupported("impersonation: it has no RBAC, so every request would be allowed")
        path, _, query_text = request.target.partition("?")
        parts, query = split_path(path), Query(query_text)
        target = find_target(self._api, parts)
        if target is None:
            reply = describe(self._api, parts, request.headers.get("host", ""))
            if request.method != "GET":
                raise not_allowed()
            return reply
        _check_subresource(target)
        if target.subresource == "log" and request.method == "GET":
            return await self._reader.logs(request, target, query)
        form = ReplyFormat.negotiate(request, query, target.served, self._clock)
        if request.method == "GET":
            return await self._reader.read(request, target, query, form)
        await self._pacer.before_write(target.resource)
        return write(self._api, request, target, query, form)


def _check_subresource(target: Target) -> None:
    name, on_pod = target.subresource, target.resource == PODS
    declared = (target.served.definition or {}).get("subresources") or {}
    if (on_pod and name in _UNSUPPORTED_ON_PODS) or (name == "scale" and name in declared):
        raise _unsupported(f"{target.resource.plural}/{name}")
    if name == "status" and target.served.has_status:
        return
    if name and not (on_pod and name in _POD_SUBRESOURCES):
        raise not_served()


def _unsupported(what: str) -> ApiError:
    return bad_request(f"jobcore's fake API server does not support {what}")
