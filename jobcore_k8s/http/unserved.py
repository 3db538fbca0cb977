"""Telling the API server's own plain 404, for a resource that it does not serve, from a proxy's."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from jobcore.backend import ApiError, BackendError
from jobcore_k8s.errors import ErrorPage
from jobcore_k8s.http.replies import decode

_RESOURCE_PATH = re.compile(r"/apis/([^/]+/[^/]+)(?:/namespaces/[^/]+)?/([^/?]+)")

Get = Callable[[str], Awaitable[tuple[object, bytes]]]


async def confirm_unserved(page: ErrorPage, path: str, get: Get) -> None:
    """Raise a real 404 if the server's discovery documents lack the resource in `path`."""
    if page.code != 404 or not (resource := _RESOURCE_PATH.match(path)):
        return
    api_version, plural = resource.groups()
    served = True
    # If discovery fails or is malformed, assume that the resource is served.
    with suppress(BackendError, LookupError, TypeError):
        served = await _is_served(api_version, plural, get)
    if not served:
        raise ApiError(404, "NotFound", "the server could not find the requested resource")


async def _is_served(api_version: str, plural: str, get: Get) -> bool:
    _, document = await get("/apis")
    versions = [each for group in decode(document)["groups"] for each in group["versions"]]
    if not any(each["groupVersion"] == api_version for each in versions):
        return False
    _, document = await get(f"/apis/{api_version}")
    return any(each["name"] == plural for each in decode(document)["resources"])
