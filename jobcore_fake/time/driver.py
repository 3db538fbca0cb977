"""Moves time on until something has happened, and notices when it never will."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence

from attrs import frozen

from jobcore.cli import printable
from jobcore.model.wire import Json, format_duration
from jobcore_fake.time.diagnosis import Diagnosis, why_retries_go_on
from jobcore_fake.time.paced_clock import PacedClock
from jobcore_fake.timeline.recorder import TimelineRecorder

_TIMERS_PER_PATIENCE = 20
_FEWEST_TIMERS = 20  # A wide Job can spend all the patience on its first few rounds of retries.
_IDENTICAL_RETRIES = 50
_REAL_SLICE = 0.002
_REAL_SLICES = 500  # About a second.
_NAMED_JOBS = 5
_OTHER_ENDS = {"activeDeadlineSeconds", "backoffLimitPerIndex"}


class StuckError(Exception):
    """A wait can never end, or has gone past the cluster's patience. The message says why."""


@frozen
class Goal:
    """What a wait is for. `reached` is asked whenever the cluster has settled.

    `failure` heads the error message. Without one, the wait is for the one Job in `jobs`.
    """

    failure: str
    reached: Callable[[], Awaitable[bool]]
    jobs: Callable[[], Sequence[Json]]
    awaits_user_code: bool = False


@frozen
class Driver:
    clock: PacedClock
    recorder: TimelineRecorder
    diagnosis: Diagnosis
    patience: int
    check: Callable[[], None]
    runs_functions: Callable[[], bool]
    runs_to_settle: Callable[[], float]

    async def run(self, goal: Goal, timeout: float | None) -> None:
        if timeout is not None and not timeout >= 0:
            raise ValueError(f"timeout must be seconds, from 0, not {timeout!r}")
        clock = self.clock
        deadline = clock.monotonic() + (math.inf if timeout is None else timeout)
        stall, real_slices = _Stall(self, goal), 0
        while True:
            await clock.settle()
            self.check()
            if await goal.reached():
                return
            left, due = round(deadline - clock.monotonic(), 6), clock.next_timer()
            if due is None and not clock.held:
                # User code may be waiting for something real, which the clock cannot see.
                unseen = goal.awaits_user_code or self.runs_functions()
                if not unseen or (real_slices := real_slices + 1) > _REAL_SLICES:
                    raise StuckError(self._explain(goal, _UNSEEN if unseen else ""))
                await asyncio.sleep(_REAL_SLICE)
            elif left <= 0:
                after = f"the timeout of {format_duration(timeout or 0)} has passed"
                raise TimeoutError(self._explain(goal, after, "has not finished"))
            elif not clock.held and (limit := stall.check()):
                error = StuckError(self._explain(goal, limit, retrying=stall.retrying))
                error.add_note(f"To wait longer, raise the cluster's patience={self.patience}.")
                raise error
            elif due is not None and due > left and not clock.held:
                await clock.advance(left)
            else:
                real_slices = 0
                await clock.step()

    def _explain(
        self, goal: Goal, limit: str, verb: str = "never finishes", *, retrying: bool = False
    ) -> str:
        jobs = goal.jobs()
        describe = why_retries_go_on if retrying else self.diagnosis.of_job
        causes = [f"Job {_name(job)}: {describe(job)}" for job in jobs[:_NAMED_JOBS]]
        if len(jobs) > _NAMED_JOBS:
            causes.append(f"{len(jobs) - _NAMED_JOBS} more Jobs are unfinished")
        if not goal.failure and jobs:
            heading = f"Job {_name(jobs[0])} {verb}"
            return printable("; ".join(filter(None, (f"{heading}: {describe(jobs[0])}", limit))))
        heading = f"{goal.failure}: {limit or 'nothing is left to happen'}"
        return "\n  ".join(map(printable, (heading, *causes)))


_UNSEEN = "async code has waited a real second for something other than the cluster's clock"


class _Stall:
    """Measures what has happened since a pod last succeeded or a Job last ended."""

    def __init__(self, driver: Driver, goal: Goal) -> None:
        self._recorder, self._clock = driver.recorder, driver.clock
        self._patience, self._runs_to_settle = driver.patience, driver.runs_to_settle
        self._goal = goal
        self._jobs_created = driver.recorder.jobs_created
        self.retrying = False
        self._restart()

    def _restart(self) -> None:
        self._progress, self._retries = self._recorder.progress, self._recorder.retries
        self._since, self._timers = self._clock.monotonic(), 0
        self._own_retries: int | None = None

    def check(self) -> str:
        """Count one more timer, and name the limit that has been passed, if any."""
        recorder, patience = self._recorder, self._patience
        if recorder.progress != self._progress:
            self._restart()
        self._timers += 1
        retries = recorder.retries - self._retries
        if (retries > patience and self._timers > _FEWEST_TIMERS) or (retries and self._loops()):
            self.retrying = True
            passed = f"{retries} retries without a success"
        elif self._timers > _TIMERS_PER_PATIENCE * patience:
            passed = f"{self._timers - 1} timers without a success"
        elif recorder.jobs_created - self._jobs_created > _TIMERS_PER_PATIENCE * patience:
            passed = f"{recorder.jobs_created - self._jobs_created} new Jobs"
        elif recorder.refused and self._refused_for_too_long():
            passed = f"{patience} minutes of refused pods"
        else:
            return ""
        return f"gave up after {passed}"

    def _loops(self) -> bool:
        """Whether the one Job waited for would only repeat itself until patience ran out."""
        if self._goal.failure:
            return False
        (job,) = self._goal.jobs()
        retries, spec = self._recorder.retries_of(job), job["spec"]
        if self._own_retries is None:
            self._own_retries = retries
        repeats = retries - self._own_retries - self._runs_to_settle()
        if repeats < max(_IDENTICAL_RETRIES, self._patience // _TIMERS_PER_PATIENCE):
            return False
        # Another pod, a deadline or an index's own limit might yet end the Job.
        if spec.get("parallelism", 1) != 1 or spec.keys() & _OTHER_ENDS:
            return False
        # Failures that go on past the limit are not being counted.
        return not repeats <= spec.get("backoffLimit", 6) <= self._patience

    def _refused_for_too_long(self) -> bool:
        earliest = self._clock.monotonic() - 60 * self._patience
        if self._since > earliest:
            return False
        return any(
            self._recorder.refused.get(job["metadata"]["uid"], math.inf) <= earliest
            and job["spec"].get("activeDeadlineSeconds") is None
            for job in self._goal.jobs()
        )


def _name(job: Json) -> str:
    return f"{job['metadata'].get('namespace')}/{job['metadata']['name']}"
