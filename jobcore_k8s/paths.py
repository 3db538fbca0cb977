"""The URL of each thing in the Kubernetes API, with users' text kept as text."""

import re
from functools import lru_cache
from urllib.parse import quote

from jobcore.backend import ApiError
from jobcore.model.resources import Resource

_is_plain = re.compile(r"[a-z0-9][a-z0-9.-]*").fullmatch


@lru_cache(maxsize=1024)
def collection(resource: Resource, namespace: str | None) -> str:
    group = f"/apis/{_segment(resource.group)}" if resource.group else "/api"
    scoped = resource.namespaced and namespace is not None
    scope = f"/namespaces/{_segment(namespace or '')}" if scoped else ""
    return f"{group}/{_segment(resource.version)}{scope}/{_segment(resource.plural)}"


def item(resource: Resource, namespace: str | None, name: str) -> str:
    return f"{collection(resource, namespace)}/{_segment(name)}"


def query(**parameters: str | int | bool | None) -> str:
    """Leaves out what is None, False or empty."""
    pairs = [
        f"{key}={'true' if value is True else _escape(str(value))}"
        for key, value in parameters.items()
        if value not in (None, "") and value is not False
    ]
    return f"?{'&'.join(pairs)}" if pairs else ""


def _segment(name: str) -> str:
    if _is_plain(name):
        return name
    # The server unescapes a path before it routes it, so these would address something else.
    if name in ("", ".", "..") or "/" in name or "%" in name:
        rule = 'may not be empty, "." or "..", or contain "/" or "%"'
        raise ApiError(400, "BadRequest", f"invalid name {name!r}: {rule}")
    return _escape(name)


def _escape(text: str) -> str:
    return quote(text, safe="", errors="backslashreplace")
