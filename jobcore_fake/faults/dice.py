"""Deciding which fault strikes when: by script first, and otherwise by seeded chance."""

from __future__ import annotations

from collections.abc import Collection
from random import Random
from typing import TypeVar

from attrs import define

from jobcore import Clock, Resource
from jobcore_fake.faults.values import Fault, Faults, Injection, RequestFault, Verb
from jobcore_fake.timeline import Timeline

F = TypeVar("F", bound=Fault)

_LASTING = frozenset(
    {
        *("late_write", "slow_write", "outage", "crash_before", "crash_after", "pause"),
        *("slow_read", "old_snapshot", "watch_lag", "watch_expired"),
    }
)


@define
class Scripted:
    """One fault, waiting for its request."""

    fault: RequestFault
    verb: Verb | None
    resource: Resource | None
    skip: int
    seconds: float | None

    def is_due(self, possible: Collection[Fault], verb: Verb, resource: Resource) -> bool:
        if (
            self.fault in possible
            and self.verb in (None, verb)
            and self.resource in (None, resource)
        ):
            self.skip -= 1
            return self.skip < 0
        return False


class Dice:
    def __init__(self, clock: Clock, timeline: Timeline, faults: Faults, seed: int) -> None:
        self.faults = faults
        self.random = Random(seed)
        self.script: list[Scripted] = []
        self.injected: list[Injection] = []
        self.outage_until = 0.0
        self._clock = clock
        self._timeline = timeline

    def roll(self, possible: Collection[F], random: Random | None = None) -> F | None:
        random = random or self.random
        for fault in possible:
            if (chance := getattr(self.faults, fault)) and random.random() < chance:
                return fault
        return None

    def duration(self, random: Random | None = None) -> float:
        """Mostly short, since most races are."""
        longest = self.faults.longest
        return min(longest, round(0.001 + longest * (random or self.random).random() ** 3, 3))

    def strike(
        self,
        possible: Collection[RequestFault],
        process: str,
        verb: Verb,
        resource: Resource,
        name: str = "",
    ) -> Injection | None:
        """The one fault, if any, that this request or watch event meets."""
        fault: RequestFault | None
        random = self._random_for(possible, verb, resource)
        if due := [each for each in self.script if each.is_due(possible, verb, resource)]:
            self.script.remove(due[0])
            fault, seconds = due[0].fault, due[0].seconds
        else:
            fault, seconds = self.roll(possible, random), None
        if fault is None:
            return None
        seconds = (seconds or self.duration(random)) if fault in _LASTING else 0
        return self.record(
            Injection(self._clock.monotonic(), fault, process, verb, resource, name, seconds)
        )

    def record(self, injection: Injection) -> Injection:
        self.injected.append(injection)
        self._timeline.note(f"fault {injection}")
        return injection

    def _random_for(self, possible: Collection[Fault], verb: Verb, resource: Resource) -> Random:
        return self.random


class SeparateDice(Dice):
    """Draws apart for each kind of request, since real clients interleave them anew in each run."""

    def __init__(self, clock: Clock, timeline: Timeline, faults: Faults, seed: int) -> None:
        super().__init__(clock, timeline, faults, seed)
        self.reseed(seed)

    def reseed(self, seed: int) -> None:
        self.seed, self.random = seed, Random(seed)
        self._by_request: dict[str, Random] = {}

    def _random_for(self, possible: Collection[Fault], verb: Verb, resource: Resource) -> Random:
        # The possible faults tell the opening of a watch from its events.
        key = f"{self.seed} {verb} {resource} {' '.join(possible)}"
        return self._by_request.get(key) or self._by_request.setdefault(key, Random(key))
