"""Requests and replies, free of any HTTP library."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from email.utils import formatdate
from functools import lru_cache
from typing import TYPE_CHECKING

import orjson
from attrs import field, frozen

from jobcore.backend import ApiError
from jobcore.model.wire import Json

if TYPE_CHECKING:
    from jobcore_fake.server.stream import StreamedBody

JSON = "application/json"
MAX_BODY = 3 * 1024 * 1024  # As kube-apiserver's.


@frozen
class HttpRequest:
    method: str
    target: str
    """The path and query, still percent-encoded."""
    headers: Mapping[str, str]
    """Names are in lower case."""
    body: bytes = b""

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def client(self) -> str:
        """The first word of the User-Agent, such as `kubectl/v1.34.3`."""
        return self.headers.get("user-agent", "").partition(" ")[0]


@frozen
class HttpResponse:
    code: int
    body: bytes | StreamedBody
    content_type: str = JSON
    warnings: Iterable[str] = field(default=(), converter=tuple[str, ...])
    error: ApiError | None = None
    date: float | None = None
    """The cluster's time, by which a client can tell how far its own clock is off."""
    audit_id: str = ""

    @classmethod
    def of(cls, value: Json, code: int = 200, warnings: Iterable[str] = ()) -> HttpResponse:
        return cls(code, encode(value), JSON, warnings)

    @classmethod
    def failure(cls, error: ApiError) -> HttpResponse:
        return cls(error.code, encode(status_of(error)), error=error)

    @property
    def headers(self) -> list[tuple[str, str]]:
        # Clients refuse a reply with too many headers, or too long a one.
        shown = [json.dumps(text[:256]) for text in list(self.warnings)[:32]]
        headers = [("Content-Type", self.content_type), *(("Warning", f"299 - {w}") for w in shown)]
        # Without this, kubectl takes a reply as fresh until its own clock reaches the `Date`.
        headers.append(("Cache-Control", "no-cache, private"))
        if self.audit_id:
            headers.append(("Audit-Id", self.audit_id))
        if self.date is not None:
            headers.append(("Date", _http_date(int(self.date))))
        if self.error and self.error.retry_after:
            headers.append(("Retry-After", str(self.error.retry_after)))
        return headers


@lru_cache(maxsize=1)
def _http_date(second: int) -> str:
    return formatdate(second, usegmt=True)


def encode(value: Json) -> bytes:
    """One line of JSON."""
    try:
        return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError:  # Too deep, or a lone surrogate: it must not spoil a whole list.
        return json.dumps(value, separators=(",", ":")).encode() + b"\n"


def status_of(error: ApiError) -> Json:
    status = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure"}
    known = {"message": error.message, "reason": error.reason, "details": error.details}
    return status | {key: value for key, value in known.items() if value} | {"code": error.code}


def too_large() -> ApiError:
    return ApiError(413, "RequestEntityTooLarge", f"Request entity too large: limit is {MAX_BODY}")
