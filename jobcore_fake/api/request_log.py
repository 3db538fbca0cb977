"""The requests that clients made over HTTP, and how each was answered."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator

from attrs import frozen

from jobcore.cli import printable
from jobcore.model.wire import format_duration

_KEPT_REQUESTS = 10_000
_LONGEST_TEXT = 2000


@frozen
class LoggedRequest:
    """One request, answered `time` seconds after the cluster started.

    `client` is the first word of its User-Agent, and `target` its path and query. `code` is 0 if
    no reply was sent. `message` gives the reason for a refusal.
    """

    time: float
    client: str
    method: str
    target: str
    code: int
    message: str = ""

    @property
    def refused(self) -> bool:
        """Whether it got an error, or no reply."""
        return not 0 < self.code < 400

    def __str__(self) -> str:
        request = f"{self.client or '-'} {self.method} {self.target}"
        answer = f"{self.code or '---'} {self.message}".rstrip()
        return printable(f"{format_duration(round(self.time, 1)):>9}  {request} -> {answer}")


class RequestLog:
    """The latest 10,000 requests to a cluster, oldest first."""

    def __init__(self) -> None:
        self._requests: deque[LoggedRequest] = deque(maxlen=_KEPT_REQUESTS)
        self._listeners: list[Callable[[LoggedRequest], object]] = []

    def __iter__(self) -> Iterator[LoggedRequest]:
        return iter(self._requests.copy())  # Another thread may be adding to it.

    def __len__(self) -> int:
        return len(self._requests)

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def lines(self, limit: int | None = None) -> list[str]:
        """A line for each request. Beyond the limit, the earliest successful ones go first."""
        requests = list(self)
        if limit is None or len(requests) <= limit:
            return list(map(str, requests))
        by_worth = sorted(range(len(requests)), key=lambda at: (requests[at].refused, at))
        left_out = len(requests) - limit
        kept = (str(requests[at]) for at in sorted(by_worth[left_out:]))
        return [f"({left_out} requests are left out)", *kept]

    def subscribe(self, listener: Callable[[LoggedRequest], object]) -> None:
        """Have each request passed on as it is answered, from one of the server's threads."""
        self._listeners.append(listener)

    def _add(self, time: float, client: str, method: str, target: str, code: int, why: str) -> None:
        client, target, why = (text[:_LONGEST_TEXT] for text in (client, target, why))
        self._requests.append(request := LoggedRequest(time, client, method, target, code, why))
        for listener in self._listeners:
            listener(request)
