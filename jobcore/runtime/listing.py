"""Reading a list that the server sends in pages."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from jobcore.backend import ApiError, Backend
from jobcore.model.resources import Resource
from jobcore.model.wire import Json

PAGE_SIZE = 500


async def consistent_pages(
    backend: Backend, resource: Resource, namespace: str | None, limit: int | None, **selectors: Any
) -> AsyncGenerator[Json, None]:
    """The pages of one list, or a 410 midway. Items get the apiVersion and kind that lists omit.

    A page loses its items when the next one is asked for.
    """
    token, types = None, {"apiVersion": resource.api_version, "kind": resource.kind}
    while True:
        page = await backend.list(
            resource, namespace, limit=limit, continue_token=token, **selectors
        )
        page = page | {"items": [types | item for item in page["items"] or ()]}
        yield page
        page["items"] = ()  # Or two pages would be in memory while the next one is read.
        if not (token := page["metadata"].get("continue")):
            return


async def list_pages(
    backend: Backend, resource: Resource, namespace: str | None, **selectors: Any
) -> AsyncGenerator[Json, None]:
    """Every object once, in pages. If a continue token expires, the rest comes in one page."""
    seen: set[str] = set()
    try:
        paged = consistent_pages(backend, resource, namespace, PAGE_SIZE, **selectors)
        async with aclosing(paged):
            async for page in paged:
                seen.update(item["metadata"]["uid"] for item in page["items"])
                yield page
    except ApiError as error:
        if error.code != 410:
            raise
        async for page in consistent_pages(backend, resource, namespace, None, **selectors):
            yield page | {"items": [i for i in page["items"] if i["metadata"]["uid"] not in seen]}
