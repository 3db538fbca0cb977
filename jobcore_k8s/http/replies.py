"""Reading what an API server, or a proxy in front of it, sends back."""

from datetime import UTC
from email.utils import parsedate_to_datetime
from http import HTTPStatus

import orjson
from aiohttp import ClientResponse

from jobcore.backend import ApiError, BackendError, TransportError, WatchEvent
from jobcore.model.wire import Json
from jobcore_k8s.errors import ErrorPage
from jobcore_k8s.http import deep_json

# etcd stores at most 1.5 MiB by default, and JSON spells a character such as < in six bytes.
LONGEST_EVENT = 64 * 2**20

_EVENT_TYPES = ("ADDED", "MODIFIED", "DELETED", "BOOKMARK")
_REASONS = {410: "Expired", 422: "Invalid", 500: "InternalError", 504: "Timeout"}


def decode(body: bytes) -> Json:
    try:
        decoded = deep_json.loads(body)
    except orjson.JSONDecodeError:
        decoded = None
    if type(decoded) is not dict:
        raise TransportError(f"the reply is not Kubernetes JSON: {_excerpt(body)}")
    return decoded


def date_of(response: ClientResponse) -> float:
    try:
        moment = parsedate_to_datetime(response.headers.get("Date", ""))
    except (ValueError, OverflowError):
        raise TransportError("the reply has no valid Date header") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def refusal(response: ClientResponse, body: bytes) -> BackendError:
    """The error in a failed reply. Only a Status says anything about an object or a permission.

    "Slow down" and "something went wrong" mean the same whoever says them, and the API server
    itself sends its 429 as plain text.
    """
    code, retry_after = response.status, response.headers.get("Retry-After", "")
    try:
        status = decode(body)
    except TransportError:
        status = {}
    if status.get("kind") != "Status":
        status = {"message": _excerpt(body)}
    details = status.get("details")
    details = details if isinstance(details, dict) else {}
    if retry_after.isdecimal() and len(retry_after) < 10:
        details["retryAfterSeconds"] = int(retry_after)
    reason = str(status.get("reason") or _usual_reason(code))
    message = str(status.get("message") or "")
    if "kind" not in status or not message:
        message = f"{code} {reason}: {message}".rstrip(": ")
    if "kind" in status or code in (408, 429) or code >= 500:
        return ApiError(code, reason, message, details)
    return ErrorPage(code, message)


def parse_event(line: bytes) -> WatchEvent:
    event = decode(line)
    kind, subject = event.get("type"), event.get("object")
    if type(subject) is dict and type(subject.get("metadata", {})) is dict:
        if kind in _EVENT_TYPES:
            return WatchEvent(kind, subject)
        if kind == "ERROR":
            raise ApiError.from_status(subject)
    raise TransportError(f"the watch sent something that is not an event: {_excerpt(line)}")


class LineSplitter:
    """Cuts a stream into lines in linear time. aiohttp's own refuses a line that a pod can fill."""

    def __init__(self) -> None:
        self.unfinished = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        lines = chunk.split(b"\n")
        rest = lines.pop()
        if lines and self.unfinished:
            lines[0] = bytes(self.unfinished) + lines[0]
            self.unfinished.clear()
        self.unfinished += rest
        if len(self.unfinished) > LONGEST_EVENT:
            raise TransportError(f"a watch event is longer than {LONGEST_EVENT >> 20} MiB")
        return lines


def _usual_reason(code: int) -> str:
    try:
        return _REASONS.get(code) or HTTPStatus(code).phrase.replace(" ", "")
    except ValueError:
        return "Unknown"


def _excerpt(body: bytes) -> str:
    return " ".join(body[:200].decode(errors="replace").split())
