"""A test's waits, each put to the driver as a goal."""

from __future__ import annotations

import asyncio
import inspect
import math
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from attrs import frozen

from jobcore import Json
from jobcore_fake.cluster.diagnosis import Diagnosis
from jobcore_fake.cluster.lookup import Lookup
from jobcore_fake.jobs import JobKinds
from jobcore_fake.node import Kubelet
from jobcore_fake.time.driver import Goal, OneJob, WaitDriver
from jobcore_fake.time.errors import SpinError, StuckError
from jobcore_fake.time.limits import GiveUpReason

T = TypeVar("T")


@frozen
class Waits:
    _driver: WaitDriver
    _lookup: Lookup
    _kinds: JobKinds
    _diagnosis: Diagnosis
    _kubelet: Kubelet | None
    _check: Callable[[], None]
    """Raises what has gone wrong in the background."""

    async def advance(self, seconds: float) -> None:
        await self._checked(lambda: self._driver.wait_for(seconds, self._check))

    async def step(self) -> bool:
        return await self._checked(self._driver.wait_for_next_timer)

    async def until_finished(self, job: Json, timeout: float | None) -> Json:
        async def finished() -> bool:
            nonlocal job
            self._check()
            job = self._lookup.job(job, None)
            final_condition = self._kinds.final_condition(job)
            if not final_condition and not self._lookup.exists(job):
                raise StuckError(f"Job {job['metadata']['name']} was deleted before it finished")
            return bool(final_condition)

        def explain(given_up: GiveUpReason) -> str:
            return self._diagnosis.of_one_job(self._kinds.as_job(job), given_up)

        ignored = self._diagnosis.policy_of(job).max_ignored_failures or 0
        only = OneJob(
            lambda: self._kinds.as_job(job), lambda: ignored + self._runs_until_repeating()
        )
        goal = Goal(finished, explain, self._runs_functions, only)
        await self._checked(lambda: self._driver.run(goal, timeout))
        return job

    async def until_idle(self, timeout: float | None) -> None:
        failure = "the cluster does not become idle"
        await self._until(self._driver.is_idle, failure, timeout, needs_quiet_clients=True)

    async def until_true(self, condition: Callable[[], T], timeout: float | None) -> T:
        result: T = await self._until(condition, "the condition is not met", timeout)
        return result

    async def until_done(self, awaitable: Awaitable[T], timeout: float | None) -> T:
        future = asyncio.ensure_future(awaitable)
        try:
            await self._until(future.done, "the awaitable does not finish", timeout, user_code=True)
        finally:
            if future is not awaitable and future.cancel():
                await asyncio.wait([future])
        return future.result()

    async def _until(
        self,
        condition: Callable[[], Any],
        failure: str,
        timeout: float | None,
        *,
        user_code: bool = False,
        needs_quiet_clients: bool = False,
    ) -> Any:
        result = None

        async def holds() -> bool:
            nonlocal result
            self._check()
            if inspect.isawaitable(result := condition()):
                result = await result
            return bool(result)

        def explain(given_up: GiveUpReason) -> str:
            return self._diagnosis.of_cluster(failure, self._lookup.unfinished_jobs(), given_up)

        goal = Goal(
            holds,
            explain,
            lambda: user_code or self._runs_functions(),
            may_be_a_client=user_code,
            needs_quiet_clients=needs_quiet_clients,
        )
        await self._checked(lambda: self._driver.run(goal, timeout))
        return result

    async def _checked(self, move: Callable[[], Awaitable[T]]) -> T:
        self._check()
        try:
            result = await move()
        except SpinError:
            self._check()  # An error that a reconciler has logged says more.
            raise
        self._check()
        return result

    def _runs_functions(self) -> bool:
        return bool(self._kubelet and self._kubelet.runs_functions)

    def _runs_until_repeating(self) -> float:
        return self._kubelet.runs_to_settle if self._kubelet else math.inf
