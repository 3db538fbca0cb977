"""The story of a cluster's Jobs, as entries and as lines. Wording is done only when it is read."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from typing import Literal, TypeAlias

from attrs import frozen

from jobcore.cli import printable
from jobcore.clock import Clock
from jobcore.model.wire import Json, format_duration

Kind: TypeAlias = Literal[
    "job-created",
    "job-condition",
    "job-finished",
    "job-deleted",
    "retry-delay",
    "warning",
    "pod-created",
    "pod-unschedulable",
    "pod-disrupted",
    "pod-deleted",
    "pod-finished",
    "container-waiting",
    "container-output",
    "container-exited",
    "container-restarted",
    "note",
    "caveat",
]

_KEPT_ENTRIES = 100_000


@frozen
class Entry:
    """One thing that happened, `time` seconds after the cluster started.

    `kind` is one of job-created, job-condition, job-finished, job-deleted, retry-delay, warning,
    pod-created, pod-unschedulable, pod-disrupted, pod-deleted, pod-finished, container-waiting,
    container-exited, container-restarted, note and caveat. `jobcore simulate` adds
    container-output.
    """

    time: float
    kind: Kind
    namespace: str | None
    job: str | None
    pod: str | None
    details: Json

    @property
    def message(self) -> str:
        """What happened, in words."""
        return _describe(self.kind, self.details)

    def to_json(self) -> Json:
        """The fields and details in one object, with `message` as "text"."""
        about = {"namespace": self.namespace, "job": self.job, "pod": self.pod}
        return {
            "time": self.time,
            "kind": self.kind,
            **{key: name for key, name in about.items() if name},
            **self.details,
            "text": self.message,
        }

    def __str__(self) -> str:
        subject = f"pod {self.pod}: " if self.pod else f"job {self.job}: " if self.job else ""
        return printable(f"{_duration(self.time):>9}  {subject}{self.message}")


class Timeline:
    """The latest 100,000 entries, oldest first."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._rows: deque[tuple[float, Kind, str | None, str | None, str | None, Json]] = deque(
            maxlen=_KEPT_ENTRIES
        )
        self._recorded = 0
        self._said: dict[str, Kind] = {}
        self._listeners: list[Callable[[Entry], object]] = []

    def __iter__(self) -> Iterator[Entry]:
        # A copy, since the cluster's own thread may be adding to it.
        return (Entry(*row) for row in self._rows.copy())

    def __len__(self) -> int:
        return len(self._rows)

    def __str__(self) -> str:
        return "\n".join(self.lines())

    @property
    def dropped(self) -> int:
        """How many of the earliest entries were let go."""
        return self._recorded - len(self._rows)

    def of(self, job: str, namespace: str | None = None) -> list[Entry]:
        """The entries about one Job and its pods."""
        return [e for e in self if e.job == job and namespace in (None, e.namespace)]

    def lines(self, limit: int | None = None) -> list[str]:
        """A line for each entry. Beyond the limit, the middle is left out."""
        entries = list(self)
        lines = [f"({self.dropped} earlier entries were dropped)"] if self.dropped else []
        if limit is None or len(entries) <= limit:
            return [*lines, *map(str, entries)]
        first, last = entries[: limit // 2], entries[len(entries) - (limit - limit // 2) :]
        gap = f"{'...':>9}  {len(entries) - limit} more entries"
        return [*lines, *map(str, first), gap, *map(str, last)]

    def to_json(self) -> list[Json]:
        """Every entry, as JSON."""
        return [entry.to_json() for entry in self]

    def note(self, text: str) -> None:
        """Add a line of your own."""
        self._add("note", None, None, None, {"message": text})

    def caveat(self, text: str) -> None:
        """Say, once, where the fake has not done what a cluster would."""
        self._say_once("caveat", text)

    @property
    def caveats(self) -> list[str]:
        """Every caveat so far. pytest lists them even for a test that passes."""
        return [text for text, kind in self._said.copy().items() if kind == "caveat"]

    def subscribe(self, listener: Callable[[Entry], object]) -> None:
        """Have each new entry passed on as it happens."""
        self._listeners.append(listener)

    def clear(self) -> None:
        """Forget the entries so far."""
        self._rows.clear()
        self._recorded = 0

    def _note_assumption(self, what: str) -> None:
        self._say_once("note", f"assuming that {what} exists")

    def _say_once(self, kind: Kind, text: str) -> None:
        if text not in self._said:
            self._said[text] = kind
            self._add(kind, None, None, None, {"message": text})

    def _add(
        self, kind: Kind, namespace: str | None, job: str | None, pod: str | None, details: Json
    ) -> None:
        self._recorded += 1
        self._rows.append(row := (self._clock.monotonic(), kind, namespace, job, pod, details))
        for listener in self._listeners:
            listener(Entry(*row))


def _duration(seconds: float) -> str:
    return format_duration(round(seconds, 1))


def _describe(kind: Kind, details: Json) -> str:
    cause = ": ".join(filter(None, (details.get("reason"), details.get("message"))))
    because = f" ({cause})" if cause else ""
    container = f"{details.get('role')} {details.get('container')}"
    match kind:
        case "job-created" | "pod-created":
            return f"created for index {details['index']}" if "index" in details else "created"
        case "job-condition":
            return f"{details['type']}{'' if details['status'] == 'True' else '=False'}{because}"
        case "job-finished":
            counts = f"{details['succeeded']} succeeded, {details['failed']} failed"
            return f"{details['outcome']} with {counts}{because}"
        case "job-deleted" | "pod-deleted":
            return "deleted"
        case "retry-delay":
            index = f" index {details['index']}" if "index" in details else ""
            return f"retrying{index} after a delay of {_duration(details['seconds'])}"
        case "warning":
            return f"warning{because}"
        case "pod-unschedulable":
            return f"unschedulable{because}"
        case "pod-disrupted":
            return f"disrupted{because}"
        case "pod-finished":
            return f"{details['phase']}{because}"
        case "container-waiting":
            return f"{container} is waiting{because}"
        case "container-output":
            return f"{details['container']} | {details['line'].expandtabs()}"
        case "container-exited":
            plain = details["reason"] in ("Error", "Completed") and not details.get("message")
            return f"{container} exited with {details['exitCode']}{'' if plain else because}"
        case "container-restarted":
            delay = f"after {_duration(details['seconds'])}" if details["seconds"] else "at once"
            return f"{container} restarted {delay} (restart {details['restartCount']})"
        case "note":
            return cause
        case "caveat":
            return f"caveat: {cause}"
