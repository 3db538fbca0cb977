"""Lists: one version's objects in the server's order, a page at a time."""

import base64
import re
from bisect import bisect_right
from operator import itemgetter

import orjson

from jobcore import ApiError, Json
from jobcore_fake.api.errors import bad_request, expired
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.selectors import parse_filter
from jobcore_fake.api.store import Store

_OPEN_LISTS = 8
_TOKEN_EXPIRED = (
    "The provided continue parameter is too old to display a consistent list result. You can "
    "start a new list without the continue parameter."
)


def parse_version(text: str | None) -> int | None:
    """None stands for "whatever is current"."""
    if text and not re.fullmatch("[0-9]{1,20}", text):
        raise bad_request(f'invalid resource version: "{text}" is not a number')
    return int(text or 0) or None


class Pager:
    def __init__(self, store: Store) -> None:
        self._store = store
        # The lists being paged through. Otherwise each page would sort the whole table again.
        self._open: dict[tuple[object, ...], list[tuple[str, Json]]] = {}

    def page(
        self,
        kind: Kind,
        namespace: str,
        labels: str,
        fields: str,
        limit: int | None,
        token: str | None,
        resource_version: str | None,
    ) -> Json:
        matches = parse_filter(labels, fields, kind.field_labels)
        version, after = self._starting_point(kind, token, parse_version(resource_version))
        query = (kind, namespace, labels, fields, version)
        rows = self._open.pop(query, None) or sorted(
            (key, obj)
            for key, obj in kind.table.as_of(version, namespace).items()
            if not matches or matches(obj)
        )
        start = bisect_right(rows, after, key=itemgetter(0))
        stop = start + limit if limit and limit > 0 else len(rows)
        metadata: Json = {"resourceVersion": str(version)}
        if stop < len(rows):
            place = orjson.dumps([version, rows[stop - 1][0]])
            metadata["continue"] = base64.urlsafe_b64encode(place).decode().rstrip("=")
            if not matches:
                metadata["remainingItemCount"] = len(rows) - stop
            self._open[query] = rows
            if len(self._open) > _OPEN_LISTS:
                del self._open[next(iter(self._open))]
        return {
            "kind": kind.served.list_kind,
            "apiVersion": kind.resource.api_version,
            "metadata": metadata,
            "items": [kind.present(obj) for _, obj in rows[start:stop]],
        }

    def _starting_point(self, kind: Kind, token: str | None, asked: int | None) -> tuple[int, str]:
        if token and asked:
            raise bad_request("specifying resource version is not allowed when using continue")
        current = self._store.version
        version, after = _read_token(token) if token else (asked or current, "")
        if version < kind.table.oldest_version:
            raise expired(
                _TOKEN_EXPIRED if token else "The resourceVersion for the provided list is too old."
            )
        if version > current:
            cause = {"reason": "ResourceVersionTooLarge", "message": "Too large resource version"}
            message = f"Timeout: Too large resource version: {version}, current: {current}"
            raise ApiError(504, "Timeout", message, {"causes": [cause], "retryAfterSeconds": 1})
        return version, after


def _read_token(token: str) -> tuple[int, str]:
    try:
        place = orjson.loads(base64.urlsafe_b64decode(token + "=="))
    except ValueError:
        place = None
    match place:
        case [int(version), str(after)]:
            return version, after
    raise bad_request("invalid continue token: continue key is not valid")
