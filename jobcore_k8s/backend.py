"""The Backend protocol, as requests to a real API server."""

from __future__ import annotations

import asyncio
import builtins
import math
import os
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Literal, Self

import orjson

from jobcore.backend import ApiError, TransportError, WatchEvent
from jobcore.clock import Clock, SystemClock
from jobcore.model.resources import LEASES, PODS, Resource
from jobcore.model.wire import Json, PatchType
from jobcore.runtime import TokenBucket
from jobcore_k8s import paths
from jobcore_k8s.config.sources import find_source
from jobcore_k8s.http import deep_json, retry
from jobcore_k8s.http.link import Link
from jobcore_k8s.http.replies import decode
from jobcore_k8s.http.skimming import decode_kept
from jobcore_k8s.http.transport import JSON, Throttle, Transport
from jobcore_k8s.http.watch import watch

if TYPE_CHECKING:
    from kubernetes_asyncio.client import ApiClient

_TIMEOUT = 35.0  # Just over the longest that an admission webhook may take.
_RETRY_FOR = 2.5
_PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "json": "application/json-patch+json",
    "apply": "application/apply-patch+yaml",
}


class KubernetesBackend:
    """A real cluster. Use `connect`, or pass a kubernetes-asyncio ApiClient, which stays yours.

    `qps` limits requests per second, in bursts of up to twice as many; leases, watches and logs
    are exempt. `timeout` is the seconds that a request waits for the server. A write that gets a
    429 is resent after a short Retry-After; with `resend_throttled=False` the 429 is raised at
    once, for a caller that slows down by itself.

    A request is tried three times, or eleven if the server names a Retry-After, within `retry_for`
    seconds and with jitter. A longer wait is left to the caller, in the error's `retry_after`.
    A write is resent only if it cannot have applied: after a 401, a 429, a 307, a 308 or a failed
    connect.

    Connecting may take 5 s after the name is looked up. Requests share a pool of 320 connections;
    leases, watches and logs never wait for one. An event may be 64 MiB, and a kubeconfig 16 MiB.
    In a reply nested over 255 deep, what lies below level 100 is `bytes` of JSON, which a write
    sends back unchanged.

    Your own client lends its configuration and headers, and its token changes when its
    `refresh_api_key_hook` changes it. The backend's connections close when the client does.
    """

    default_namespace: str
    """The namespace of the kubeconfig's context or of this pod, or else "default"."""

    def __init__(
        self,
        api_client: ApiClient | Link,
        *,
        qps: float | None = None,
        timeout: float = _TIMEOUT,
        resend_throttled: bool = True,
        retry_for: float = _RETRY_FOR,
    ) -> None:
        for name, value in {"qps": qps, "timeout": timeout, "retry_for": retry_for}.items():
            if value is not None and not 0 < value < math.inf:
                raise ValueError(f"{name} must be a positive number")
        if isinstance(api_client, Link):
            link = api_client
        else:
            from jobcore_k8s.api_client import link_of

            link = link_of(api_client)
        self.default_namespace = link.credentials.source.namespace
        self._link, self._clock = link, SystemClock()
        throttle = _throttle(qps, self._clock) if qps else None
        rule = retry.when_safe if resend_throttled else retry.unless_throttled
        self._ordinary = Transport(link, link.work, timeout, rule, retry_for, throttle)
        # A lease never waits behind the work, for the rate limit or for a connection.
        self._urgent = Transport(link, link.urgent, timeout, retry.when_safe, retry_for)
        self._streams = Transport(link, link.streams, timeout, retry.when_safe, retry_for)
        # A connection keeps a buffer as large as its largest reply, and the pool for work takes
        # its many connections in turn.
        self._later_pages = Transport(link, link.streams, timeout, rule, retry_for, throttle)
        self._single_attempt = Transport(link, link.work, timeout, retry.never, 0)

    @classmethod
    @asynccontextmanager
    async def connect(
        cls,
        kubeconfig: str | os.PathLike[str] | None = None,
        context: str | None = None,
        qps: float | None = None,
        *,
        timeout: float = _TIMEOUT,
        resend_throttled: bool = True,
        retry_for: float = _RETRY_FOR,
    ) -> AsyncIterator[Self]:
        """Use the given kubeconfig, else $KUBECONFIG or ~/.kube/config, else the pod's account.

        Raises ConfigError if that is unusable. The cluster is sent nothing until the first request.
        """
        link = Link(find_source(kubeconfig, context))
        backend = cls(
            link, qps=qps, timeout=timeout, resend_throttled=resend_throttled, retry_for=retry_for
        )
        try:
            await link.credentials.route()
            yield backend
        finally:
            await link.close()

    def api_client(self) -> AbstractAsyncContextManager[ApiClient]:
        """Use with `async with`: a kubernetes-asyncio client, for what a Backend does not cover.

        It has this backend's credentials as they rotate, and its proxy. It also serves exec,
        attach and port-forward. `qps`, `timeout` and the retries do not apply to it.
        """
        from jobcore_k8s.api_client import client_on

        return client_on(self._link)

    def _transport(self, resource: Resource) -> Transport:
        return self._urgent if resource.group == LEASES.group else self._ordinary

    @property
    def clock(self) -> Clock:
        return self._clock

    async def version(self) -> Json:
        """The server's /version: `gitVersion`, `major`, `minor` and so on."""
        return await self._urgent.request("GET", "/version")

    async def server_time(self) -> float:
        """The API server's clock, in whole seconds since the epoch. It needs no permission."""
        return await self._urgent.date("/version")

    async def raw(self, method: str, path: str, body: Json | None = None) -> Json:
        """A JSON request that no other method covers, such as an eviction. You quote the path."""
        return await self._ordinary.request(method, path, None if body is None else _encode(body))

    async def list(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        label_selector: str = "",
        field_selector: str = "",
        limit: int | None = None,
        continue_token: str | None = None,
    ) -> Json:
        path = paths.collection(resource, namespace) + paths.query(
            labelSelector=label_selector,
            fieldSelector=field_selector,
            limit=limit,
            **{"continue": continue_token},
        )
        transport = self._later_pages if continue_token else self._transport(resource)
        read = partial(decode_kept, keeps) if (keeps := resource.narrowing.keeps) else decode
        page = await transport.request("GET", path, accept=_accept(resource, "List"), decode=read)
        if "items" not in page:
            raise TransportError(f"the reply is not a list of {resource}")
        page["items"] = page["items"] or []
        return page

    def watch(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        resource_version: str,
        label_selector: str = "",
        field_selector: str = "",
        timeout: int | None = None,
    ) -> AsyncGenerator[WatchEvent, None]:
        def path(version: str, seconds: int | None) -> str:
            return paths.collection(resource, namespace) + paths.query(
                watch=True,
                allowWatchBookmarks=True,
                resourceVersion=version,
                labelSelector=label_selector,
                fieldSelector=field_selector,
                timeoutSeconds=seconds,
            )

        return watch(self._streams, path, resource_version, timeout, _accept(resource))

    async def get(self, resource: Resource, namespace: str | None, name: str) -> Json:
        return await self._transport(resource).request("GET", paths.item(resource, namespace, name))

    async def create(
        self, resource: Resource, namespace: str | None, body: Json, *, strict: bool = False
    ) -> Json:
        path = paths.collection(resource, namespace) + _write_query(strict)
        return await self._transport(resource).request("POST", path, _encode(body))

    async def dry_run(self, resource: Resource, namespace: str | None, body: Json) -> Json:
        """What `create` would answer, with nothing stored. It is sent once, whatever `qps` is."""
        path = paths.collection(resource, namespace) + paths.query(dryRun="All")
        return await self._single_attempt.request("POST", path, _encode(body))

    async def patch(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json | builtins.list[Json],
        *,
        patch_type: PatchType = "merge",
        subresource: Literal["status"] | None = None,
        strict: bool = False,
    ) -> Json:
        path = paths.item(resource, namespace, name) + ("/status" if subresource else "")
        return await self._transport(resource).request(
            "PATCH",
            path + _write_query(strict),
            _encode(body),
            _PATCH_TYPES[patch_type],
            _accept(resource),
        )

    async def apply(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json,
        *,
        field_manager: str,
        force: bool = False,
        subresource: Literal["status"] | None = None,
        strict: bool = False,
    ) -> Json:
        """Server-side apply: see `jobcore.BackendWrapper`."""
        path = paths.item(resource, namespace, name) + ("/status" if subresource else "")
        path += _write_query(strict, fieldManager=field_manager, force=force)
        return await self._transport(resource).request(
            "PATCH", path, _encode(body), _PATCH_TYPES["apply"]
        )

    async def replace(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json,
        *,
        strict: bool = False,
    ) -> Json:
        """PUT the whole object: see `jobcore.BackendWrapper`."""
        path = paths.item(resource, namespace, name) + _write_query(strict)
        return await self._transport(resource).request("PUT", path, _encode(body))

    async def update_status(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json,
        *,
        strict: bool = False,
    ) -> Json:
        path = paths.item(resource, namespace, name) + "/status" + _write_query(strict)
        return await self._transport(resource).request("PUT", path, _encode(body))

    async def delete(
        self, resource: Resource, namespace: str | None, name: str, options: Json | None = None
    ) -> Json:
        path = paths.item(resource, namespace, name)
        body = _encode(options) if options else None
        return await self._transport(resource).request("DELETE", path, body)

    async def logs(
        self,
        namespace: str,
        pod: str,
        container: str,
        *,
        follow: bool = False,
        previous: bool = False,
        timestamps: bool = False,
        since_time: str | None = None,
    ) -> AsyncGenerator[bytes, None]:
        path = f"{paths.item(PODS, namespace, pod)}/log" + paths.query(
            container=container,
            follow=follow,
            previous=previous,
            timestamps=timestamps,
            sinceTime=since_time,
        )
        silence = None if follow else self._streams.timeout
        async with self._streams.stream(path, silence) as chunks:
            async for chunk in chunks:
                yield chunk


def _accept(resource: Resource, suffix: str = "") -> str:
    if resource.narrowing.metadata_only:
        return f"{JSON};as=PartialObjectMetadata{suffix};g=meta.k8s.io;v=v1,{JSON}"
    return ""


def _write_query(strict: bool, **others: str | bool) -> str:
    return paths.query(fieldValidation="Strict" if strict else None, **others)


def _encode(body: object) -> bytes:
    try:
        return deep_json.dumps(body)
    except orjson.JSONEncodeError as error:
        raise ApiError(400, "BadRequest", f"the body cannot be sent as JSON: {error}") from None


def _throttle(qps: float, clock: Clock) -> Throttle:
    bucket, line = TokenBucket(qps, max(1, round(2 * qps)), clock), asyncio.Lock()
    due: float | None = None

    async def wait_for_turn() -> None:
        # Only the first in line reserves a token. If that request is cancelled, the next one
        # inherits the token, so nobody waits behind a request that will never be sent.
        nonlocal due
        async with line:
            now = clock.monotonic()
            if due is None:
                due = now + bucket.delay()
            if due > now:
                await clock.sleep(due - now)
            due = None

    return wait_for_turn
