"""Telling a client that polls from one that only looks, and what it is waiting for."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Hashable, Sequence

from attrs import define, frozen

from jobcore import PODS, Json, Resource
from jobcore_fake.api import ApiServer
from jobcore_fake.jobs import JobKinds, ObjectKey, key_of

READS_TO_POLL = 3
_POLLS_TO_INSIST = 5
_STATES_SHOWN = 20  # A client that still polls after this many states is waiting for the end.
_FIRST_REACH = 30.0  # The most virtual seconds that a read mistaken for a poll can skip.
_SLEEP = 1.0  # Real seconds. A client that repeats a read after so long has slept in a loop.

LASTING = 5.0
"""A state that lasts more virtual seconds than this is shown to a poller, however late it polls."""


@frozen
class Read:
    """A GET of an object, a list or a log."""

    key: ObjectKey
    """The name is empty for a list, unless that selects one name."""
    signature: Hashable
    """Equal for two reads if the second repeats the first."""
    is_list: bool
    objects: Callable[[], Sequence[Json]]
    """The objects that the read would return now."""


@define
class Poll:
    """One read that a client may be repeating. Times are real, except for `reach`."""

    read_at: float
    news_at: float
    changes_seen: int
    reports_seen: int = 0
    """How many reads, of any kind, had been answered with news when this read was last answered."""
    reads: int = 0
    reads_with_news: int = 0
    reads_without_news: int = 0
    interval: float = 0.0
    pace: float = LASTING
    """The shortest interval between polls. A late poll says nothing of what the client wants."""
    in_rhythm: bool = True
    reach: float = _FIRST_REACH
    """How far the next poll may skip."""

    def begin(self, now: float) -> None:
        interval = now - self.read_at
        # A read that comes much sooner than usual is no poll: the client has left its polling loop.
        self.in_rhythm = interval >= self.interval / 4
        self.reads, self.interval = self.reads + 1, interval
        if self.is_polling:
            self.pace = min(self.pace, interval)

    def end(self, now: float, changes: int) -> None:
        self.read_at = now
        self.reads_without_news += self.reads > 1
        if self.changes_seen != changes:
            self.changes_seen, self.news_at = changes, now
            self.reads_with_news, self.reads_without_news = self.reads_with_news + 1, 0

    @property
    def is_polling(self) -> bool:
        return self.reads >= READS_TO_POLL and self.in_rhythm

    @property
    def has_slept(self) -> bool:
        return self.interval >= _SLEEP

    @property
    def insists(self) -> bool:
        """Whether the client keeps polling with no news, as when it waits for a deletion."""
        return self.reads_without_news >= _POLLS_TO_INSIST

    def would_see(self, seconds: float) -> bool:
        """Whether this client's polls would catch a state that lasts so long on a real cluster."""
        return seconds > self.pace and self.reads_with_news < _STATES_SHOWN


class AwaitedEnds:
    """For `finish_on_poll`: the Jobs and pods whose end some read is waiting for."""

    def __init__(self, api: ApiServer, kinds: JobKinds) -> None:
        self._api = api
        self._kinds = kinds
        self._listed: set[ObjectKey] = set()
        self._awaited: dict[ObjectKey, asyncio.Event] = {}

    def __bool__(self) -> bool:
        return bool(self._awaited)

    def add(self, read: Read, poll: Poll) -> list[asyncio.Event]:
        """An event for each end that this read should wait for."""
        resource, _, name = read.key
        if resource in self._kinds.by_resource:
            keys = [key_of(resource, job) for job in read.objects()]
            # A first list is how Luigi and Dagster find their Job. They then look at its first
            # pod, and give up if that has already failed.
            wanted = [key for key in keys if not read.is_list or key in self._listed]
            self._listed.update(keys)
        elif resource == PODS and (poll.is_polling or poll.has_slept):
            wanted = [
                (None if name else self._kinds.owner_key(pod)) or key_of(PODS, pod)
                for pod in read.objects()
            ]
        else:
            return []
        unfinished = filter(self._is_unfinished, wanted)
        return [self._awaited.setdefault(key, asyncio.Event()) for key in unfinished]

    def observe(self, resource: Resource, obj: Json, *, gone: bool) -> None:
        if gone:
            self._listed.discard(key_of(resource, obj))

    def release_finished(self) -> None:
        for key in [key for key in self._awaited if not self._is_unfinished(key)]:
            self._awaited.pop(key).set()

    def release_all(self) -> None:
        while self._awaited:
            self._awaited.popitem()[1].set()

    def _is_unfinished(self, key: ObjectKey) -> bool:
        resource = key[0]
        served = self._api.find(resource.group, resource.version, resource.plural)
        obj = self._api.peek(*key) if served else None
        return obj is not None and not self._kinds.has_ended(resource, obj)
