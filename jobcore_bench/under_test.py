"""The controller under test: jobcore's, or the user's in one of its three forms."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta
from typing import TypeAlias

from attrs import frozen

from jobcore import JOBS, PODS, Action, Backend, Controller, JobState, Json, Resource
from jobcore.model.keys import DEFAULT_MANAGER
from jobcore.runtime import Client, Manager, Reconciler
from jobcore_bench.meters import QueueTimes
from jobcore_fake.error_log import listening_for_errors

SyncFunction: TypeAlias = Callable[[JobState], Iterable[Action]]
ReconcileFunction: TypeAlias = Callable[[Json, Client], Awaitable[float | timedelta | None]]
UsersController: TypeAlias = SyncFunction | ReconcileFunction | Reconciler

MANAGER = "jobcore.dev/benchmark"  # A jobcore that is installed in the cluster ignores these Jobs.
_FORMS = "a function sync(state), an async function reconcile(job, client), or a Reconciler"


@frozen
class ControllerUnderTest:
    name: str
    sync: SyncFunction | None = None
    reconciler: Reconciler | None = None

    @classmethod
    def of(cls, controller: object) -> ControllerUnderTest:
        if isinstance(controller, Reconciler):
            return cls(controller.name, reconciler=controller)
        if not callable(controller) or isinstance(controller, type):
            raise ValueError(f"a controller is {_FORMS}, not {controller!r:.80}")
        name = getattr(controller, "__name__", type(controller).__name__)
        is_async = inspect.iscoroutinefunction(controller)
        try:
            inspect.signature(controller).bind(*range(2 if is_async else 1))
        except (TypeError, ValueError):
            raise ValueError(f"{name} has the wrong parameters: a controller is {_FORMS}") from None
        if is_async:
            return cls(name, reconciler=Reconciler(JOBS, controller, owns=[PODS]))
        return cls(name, sync=controller)

    @property
    def resource(self) -> Resource:
        """The resource that the workload must submit."""
        return self.reconciler.resource if self.reconciler else JOBS

    @property
    def replaces_jobcore(self) -> bool:
        return bool(self.reconciler and self.resource == JOBS and PODS in self.reconciler.owns)

    @property
    def is_operator(self) -> bool:
        """Whether it works beside jobcore, which runs the Jobs."""
        return self.reconciler is not None and not self.replaces_jobcore

    @asynccontextmanager
    async def running(
        self,
        backend: Backend,
        namespace: str,
        times: QueueTimes,
        on_error: Callable[[Exception], None],
    ) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if not self.replaces_jobcore:
                controller = Controller(
                    backend,
                    managed_by=MANAGER
                    if self.resource == JOBS
                    else [MANAGER, None, DEFAULT_MANAGER],
                    namespaces=[namespace],
                    metrics=None if self.reconciler else times,
                    sync=_reporting(self.sync, on_error) if self.sync else None,
                )
                await stack.enter_async_context(controller)
            if self.reconciler:
                stack.enter_context(listening_for_errors(backend.clock, on_error))
                manager = Manager(
                    backend,
                    self.reconciler,
                    namespaces=[namespace],
                    queue_metrics=times.queue,
                    wait_for_crds=False,
                )
                await stack.enter_async_context(manager)
            yield


JOBCORE = ControllerUnderTest("jobcore")


def _reporting(
    sync: SyncFunction, report: Callable[[Exception], None]
) -> Callable[[JobState], tuple[Action, ...]]:
    """Report the sync function's errors, which the Controller would only log and retry."""

    def call(state: JobState) -> tuple[Action, ...]:
        try:
            returned = sync(state)
            actions = tuple(returned) if isinstance(returned, Iterable) else (returned,)
            if strays := [each for each in actions if not isinstance(each, Action)]:
                raise TypeError(f"a sync function returns actions, not {strays[0]!r:.80}")
        except Exception as error:
            report(error)
            return ()
        except SystemExit as error:  # The user's exit status could pass for the benchmark's.
            report(RuntimeError(f"it called sys.exit({error.code!r})"))
            return ()
        return actions

    return call
