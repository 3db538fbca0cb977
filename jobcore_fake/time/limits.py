"""When a wait has gone on for too long, whether it is a test's or an HTTP client's."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Protocol

from attrs import frozen

from jobcore import Clock, Json
from jobcore_fake.time.errors import StuckError

_FEWEST_TIMERS = 20  # A wide Job can use up all the retries in its first few rounds.
_OTHER_ENDS = {"activeDeadlineSeconds", "backoffLimitPerIndex"}


@frozen
class WaitLimits:
    """What a wait sits through while no pod succeeds and no Job or index ends."""

    retries: int
    identical_retries: int
    """Of one Job whose script only repeats itself."""
    refused_minutes: int
    timers: int
    new_jobs: int
    jobs_at_once: int
    """Created or changed at one virtual instant."""
    busy_seconds: float
    """Of CPU time at one virtual instant."""
    client_seconds: float
    """Of real time in which HTTP clients do nothing, when nothing else is left to happen."""

    @classmethod
    def from_patience(cls, patience: int) -> WaitLimits:
        """`patience` is a number of retries. The other limits grow with it."""
        return cls(
            retries=patience,
            identical_retries=max(50, patience // 20),
            refused_minutes=patience,  # The controller retries a refused pod once a minute.
            timers=20 * patience,
            new_jobs=20 * patience,
            jobs_at_once=max(1000, 20 * patience),
            busy_seconds=max(10, patience / 100),
            client_seconds=max(1, patience / 200),
        )

    def counting_scheduled_runs(self) -> Callable[[], None]:
        """A function that raises StuckError once a wait has called it for too many CronJob runs."""
        runs = count(1)

        def count_run() -> None:
            if next(runs) == self.retries + 1:
                raise StuckError(f"gave up after {self.retries} runs of CronJobs. {self.hint}")

        return count_run

    @property
    def hint(self) -> str:
        return f"To wait longer, raise the cluster's patience={self.retries}."


@frozen
class GiveUpReason:
    """Why a wait ends unmet. With no `limit`, nothing is left to happen."""

    limit: str = ""
    retrying: bool = False
    timed_out: bool = False


class RunningTotals(Protocol):
    """Running totals of a cluster."""

    progress: int
    """Pods that have succeeded, and Jobs and indexes that have ended."""
    retries: int
    jobs_created: int

    @property
    def refused(self) -> Mapping[str, float]:
        """By Job UID, the time since which its pods have been refused."""

    def retries_of(self, job: Json) -> int: ...


class Stall:
    """What one wait has sat through since the cluster last made progress.

    `jobs` gives the Jobs that it waits for. If that is just one, `runs_until_repeating` says after
    how many container runs the scripts have nothing new to offer.
    """

    def __init__(
        self,
        limits: WaitLimits,
        totals: RunningTotals,
        clock: Clock,
        jobs: Callable[[], Sequence[Json]],
        runs_until_repeating: Callable[[], float] | None = None,
    ) -> None:
        self._limits = limits
        self._totals = totals
        self._clock = clock
        self._jobs = jobs
        self._runs_until_repeating = runs_until_repeating
        self._jobs_created = totals.jobs_created
        self._restart()

    def _restart(self) -> None:
        self._progress, self._retries = self._totals.progress, self._totals.retries
        self._since, self._timers = self._clock.monotonic(), 0
        self._own_retries: int | None = None

    def count_timer(self) -> None:
        self._timers += 1

    def given_up(self) -> GiveUpReason | None:
        """The limit that stops the wait from going on to the next timer, if any."""
        totals, limits = self._totals, self._limits
        if totals.progress != self._progress:
            self._restart()
        retries, new_jobs = totals.retries - self._retries, totals.jobs_created - self._jobs_created
        too_many = retries > limits.retries and self._timers >= _FEWEST_TIMERS
        if too_many or (retries and self._only_repeats()):
            return GiveUpReason(f"gave up after {retries} retries without a success", retrying=True)
        if self._timers >= limits.timers:
            return GiveUpReason(f"gave up after {self._timers} timers without a success")
        if new_jobs > limits.new_jobs:
            return GiveUpReason(f"gave up after {new_jobs} new Jobs")
        if totals.refused and self._refused_for_too_long():
            return GiveUpReason(f"gave up after {limits.refused_minutes} minutes of refused pods")
        return None

    def _only_repeats(self) -> bool:
        """Whether the one Job waited for would do the same until all the retries were used."""
        if self._runs_until_repeating is None:
            return False
        (job,) = self._jobs()
        retries, spec = self._totals.retries_of(job), job["spec"]
        if self._own_retries is None:
            self._own_retries = retries
        repeats = retries - self._own_retries - self._runs_until_repeating()
        if repeats < self._limits.identical_retries:
            return False
        # Another pod, a deadline or an index's own limit might yet end the Job.
        if spec.get("parallelism", 1) != 1 or spec.keys() & _OTHER_ENDS:
            return False
        # If the retries have already passed backoffLimit, its failures are not being counted.
        return not repeats <= spec.get("backoffLimit", 6) <= self._limits.retries

    def _refused_for_too_long(self) -> bool:
        earliest = self._clock.monotonic() - 60 * self._limits.refused_minutes
        if self._since > earliest:
            return False
        return any(
            self._totals.refused.get(job["metadata"]["uid"], math.inf) <= earliest
            and job["spec"].get("activeDeadlineSeconds") is None
            for job in self._jobs()
        )
