"""Which fault strikes when: those that `once` asked for first, and the rest by seeded chance."""

from __future__ import annotations

from collections.abc import Collection
from random import Random
from typing import NamedTuple, TypeVar

from attrs import define

from jobcore import Clock, Resource
from jobcore_fake.faults.values import Fault, Faults, Injection, RequestFault, Verb
from jobcore_fake.timeline import Timeline

F = TypeVar("F", bound=Fault)

_FAULTS_WITH_DURATION = frozenset(
    {
        *("late_write", "slow_write", "outage", "crash_before", "crash_after", "pause"),
        *("slow_read", "old_snapshot", "watch_lag", "watch_expired"),
    }
)


class RequestInfo(NamedTuple):
    """Who asks for what, in a request or in the watch that an event belongs to."""

    client: str
    verb: Verb
    resource: Resource
    name: str = ""
    subresource: str = ""


@define
class OneShot:
    """A fault that `once` asked for, waiting for its request."""

    fault: RequestFault
    verb: Verb | None
    resource: Resource | None
    skip: int
    seconds: float | None

    def matches(self, request: RequestInfo) -> bool:
        return self.verb in (None, request.verb) and (
            self.resource is None or is_among(request.resource, [self.resource])
        )


class FaultSchedule:
    """Draws from one random sequence. Requests in memory come in the same order in every run."""

    def __init__(self, clock: Clock, timeline: Timeline, seed: int) -> None:
        self.faults = Faults()
        self.one_shots: list[OneShot] = []
        self.injected: list[Injection] = []
        self._clock = clock
        self._timeline = timeline
        self.reseed(seed)

    def reseed(self, seed: int) -> None:
        self.seed, self.random = seed, Random(seed)

    def next_fault(
        self,
        request: RequestInfo,
        possible: Collection[RequestFault],
        only_if_verb_named: Collection[RequestFault] = (),
    ) -> Injection | None:
        """Pick and record the fault, if any, that this request or watch event meets."""
        fault: RequestFault | None
        random = self._random_for(request, possible)
        by_default = [each for each in possible if each not in only_if_verb_named]
        matching = [
            shot
            for shot in self.one_shots
            if shot.fault in (possible if shot.verb else by_default) and shot.matches(request)
        ]
        for shot in matching:
            shot.skip -= 1
        if due := next((shot for shot in matching if shot.skip < 0), None):
            self.one_shots.remove(due)
            fault, seconds = due.fault, due.seconds
        else:
            fault, seconds = self.draw(by_default, random), None
        if fault is None:
            return None
        seconds = (seconds or self.draw_duration(random)) if fault in _FAULTS_WITH_DURATION else 0
        client, verb, resource, name, _ = request
        return self.record(
            Injection(self._clock.monotonic(), fault, client, verb, resource, name, seconds)
        )

    def draw(self, possible: Collection[F], random: Random) -> F | None:
        for fault in possible:
            if (chance := getattr(self.faults, fault)) and random.random() < chance:
                return fault
        return None

    def draw_duration(self, random: Random) -> float:
        """Short durations are the likeliest, because most races are short."""
        longest = self.faults.longest
        return min(longest, round(0.001 + longest * random.random() ** 3, 3))

    def record(self, injection: Injection) -> Injection:
        self.injected.append(injection)
        self._timeline.note(f"fault {injection}")
        return injection

    def _random_for(self, request: RequestInfo, possible: Collection[Fault]) -> Random:
        return self.random


class PerRequestSchedule(FaultSchedule):
    """Has a random sequence for each verb and resource.

    HTTP clients interleave their requests differently in each run. With a single sequence, a seed
    would not replay.
    """

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self._sequences: dict[str, Random] = {}

    def _random_for(self, request: RequestInfo, possible: Collection[Fault]) -> Random:
        # `possible` is in the key to keep the opening of a watch apart from the watch's events.
        key = f"{self.seed} {request.verb} {request.resource} {' '.join(possible)}"
        return self._sequences.get(key) or self._sequences.setdefault(key, Random(key))


def is_among(resource: Resource, resources: Collection[Resource]) -> bool:
    """Ignores the API version, as RBAC does."""
    return any((each.group, each.plural) == (resource.group, resource.plural) for each in resources)
