"""A third Backend, on httpx. test_httpx_backend.py checks it with the contract suite.

The client brings the address and the credentials, such as those of `kubectl proxy`:

    async with httpx.AsyncClient(base_url="http://127.0.0.1:8001") as http:
        async with Controller(HttpxBackend(http)) as controller: ...
"""

import json
from contextlib import asynccontextmanager, suppress
from urllib.parse import quote

import httpx

from jobcore import PODS, ApiError, SystemClock, TransportError, WatchEvent

PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "json": "application/json-patch+json",
}
REQUEST = httpx.Timeout(35, connect=5)
STREAM = httpx.Timeout(35, connect=5, read=None)  # The informer gives up on a silent watch itself.


class HttpxBackend:
    clock = SystemClock()

    def __init__(self, http: httpx.AsyncClient):
        self._http = http

    async def list(self, resource, namespace=None, *, continue_token=None, **options):
        params = query(**options, **{"continue": continue_token})
        return await self._call("GET", path(resource, namespace), params=params)

    async def watch(self, resource, namespace=None, *, timeout=None, **options):
        params = query(**options, watch=True, allow_watch_bookmarks=True, timeout_seconds=timeout)
        async with self._open("GET", path(resource, namespace), STREAM, params=params) as reply:
            # Not aiter_lines(), which also splits at characters that a JSON string may hold.
            rest = b""
            async for chunk in reply.aiter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                for event in map(json.loads, lines):
                    if event["type"] == "ERROR":
                        raise ApiError.from_status(event["object"])
                    yield WatchEvent(event["type"], event["object"])

    async def get(self, resource, namespace, name):
        return await self._call("GET", path(resource, namespace, name))

    async def create(self, resource, namespace, body, *, strict=False):
        return await self._write("POST", path(resource, namespace), body, strict)

    async def patch(
        self, resource, namespace, name, body, *, patch_type="merge", subresource=None, strict=False
    ):
        url = path(resource, namespace, name, *filter(None, [subresource]))
        headers = {"Content-Type": PATCH_TYPES[patch_type]}
        return await self._write("PATCH", url, body, strict, headers=headers)

    async def update_status(self, resource, namespace, name, body, *, strict=False):
        return await self._write("PUT", path(resource, namespace, name, "status"), body, strict)

    async def delete(self, resource, namespace, name, options=None):
        return await self._call("DELETE", path(resource, namespace, name), json=options)

    async def logs(self, namespace, pod, container, **options):
        url, params = path(PODS, namespace, pod, "log"), query(container=container, **options)
        async with self._open("GET", url, STREAM, params=params) as reply:
            async for chunk in reply.aiter_bytes():
                yield chunk

    async def _write(self, method, url, body, strict, **options):
        params = query(field_validation=strict and "Strict")
        return await self._call(method, url, json=body, params=params, **options)

    async def _call(self, method, url, **options):
        async with self._open(method, url, REQUEST, **options) as reply:
            return json.loads(await reply.aread())

    @asynccontextmanager
    async def _open(self, method, url, timeout, **options):
        """Every failure leaves as a BackendError, which says whether a write may have landed."""
        try:
            async with self._http.stream(method, url, timeout=timeout, **options) as reply:
                if not reply.is_success:
                    await reply.aread()
                    raise refusal(reply)
                yield reply
        except (httpx.HTTPError, json.JSONDecodeError) as error:
            raise TransportError(f"{method} {url} failed: {error!r}") from error


def path(resource, namespace, *names):
    if {namespace, *names} & {"", ".", ".."}:  # These would address something else.
        raise ApiError(400, "BadRequest", "a name cannot be empty, '.' or '..'")
    scope = ("namespaces", namespace) if namespace else ()
    parts = "/".join(quote(part, safe="") for part in (*scope, resource.plural, *names))
    return f"/{'apis' if resource.group else 'api'}/{resource.api_version}/{parts}"


def query(**options):
    """The options that are set, with label_selector spelt labelSelector."""
    return {
        name[0] + name.title().replace("_", "")[1:]: value
        for name, value in options.items()
        if value
    }


def refusal(reply):
    with suppress(ValueError, AttributeError):
        if (status := reply.json()).get("kind") == "Status":
            return ApiError.from_status(status | {"code": reply.status_code})
    text = f"{reply.status_code} {reply.reason_phrase}: {reply.text.strip()}"
    # A proxy's 404 must not pass for "that object is gone". The API server's own has an Audit-Id.
    if reply.status_code == 429 or "Audit-Id" in reply.headers:
        return ApiError(reply.status_code, reply.reason_phrase.replace(" ", ""), text)
    return TransportError(text)
