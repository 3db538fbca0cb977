"""Where a run takes place: on a new fake, or in a namespace of a real API server."""

from __future__ import annotations

import asyncio
import secrets
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from os import PathLike

from jobcore import JOBS, NAMESPACES, PODS, ApiError, Backend, BackendError, Json, Resource
from jobcore.runtime.listing import list_pages
from jobcore.runtime.service import background
from jobcore_bench.meters import CpuMeter, process_cpu
from jobcore_bench.workload_run import RunPlan, WorkloadRun
from jobcore_bench.workloads import Workload
from jobcore_fake import FakeBackend, VirtualClock
from jobcore_fake.api import CRDS, ApiServer
from jobcore_fake.system import start_system

_REAL_TICK = 0.001


class Environment(ABC):
    """For one run. `meter` counts the benchmark's CPU time on the controller's thread."""

    backend: Backend
    namespace: str
    meter: CpuMeter | None = None
    controllers_cpu = fakes_cpu = 0.0  # The seconds that each used during `play`.

    def now(self) -> float:
        return time.perf_counter()

    def ticking(
        self, is_waiting_outside: Callable[[], bool]
    ) -> AbstractAsyncContextManager[object]:
        """Time passes in this block, but must not jump while a socket or a thread is waited for."""
        return nullcontext()

    @abstractmethod
    async def play(self, plan: RunPlan) -> WorkloadRun: ...

    async def _play_metered(self, run: WorkloadRun, own_cpu: Callable[[], float]) -> float:
        """Returns the benchmark's own CPU time. The rest of the process's is the controller's."""
        total, own = process_cpu(), own_cpu()
        await run.play()
        own = own_cpu() - own
        self.controllers_cpu = process_cpu() - total - own
        return own


class FakeEnvironment(Environment):
    """Waits take no real time here, and are counted as if they had."""

    meter: CpuMeter

    def __init__(self, workload: Workload) -> None:
        self._skipped = 0.0
        self._skipping_from: float | None = None
        self._clock = VirtualClock(max_turns=sys.maxsize)  # WorkloadRun notices a stall.
        start_system(api := ApiServer(self._clock))
        self.backend, self.namespace, self.meter = FakeBackend(api), "default", CpuMeter()
        self._unchecked = FakeBackend(api, copy=False)  # For the node, at half the cost.
        for each in workload.objects:
            if each["kind"] == CRDS.kind:
                api.create(CRDS, None, each)

    def now(self) -> float:
        return time.perf_counter() + self._skipped_so_far()

    def _skipped_so_far(self) -> float:
        if self._skipping_from is None:
            return self._skipped
        return self._skipped + self._clock.monotonic() - self._skipping_from

    def ticking(
        self, is_waiting_outside: Callable[[], bool]
    ) -> AbstractAsyncContextManager[object]:
        return background(self.meter.timed(self._keep_time(is_waiting_outside)))

    async def play(self, plan: RunPlan) -> WorkloadRun:
        run = WorkloadRun(self.backend, self.namespace, plan, self.now, self.meter, self._unchecked)
        self.fakes_cpu = await self._play_metered(run, lambda: self.meter.seconds)
        return run

    async def _keep_time(self, is_waiting_outside: Callable[[], bool]) -> None:
        while True:
            await self._clock.settle()
            if self._clock.idle or is_waiting_outside():
                # Move the clock by the time that the event loop spends waiting. Time spent
                # computing is left out, since `now` already counts it.
                start = time.perf_counter() - time.thread_time()
                await asyncio.sleep(_REAL_TICK)
                await self._clock.advance(max(0, time.perf_counter() - time.thread_time() - start))
            else:
                self._skipping_from = self._clock.monotonic()
                await self._clock.step(background=True)
                self._skipped, self._skipping_from = self._skipped_so_far(), None


class ClusterEnvironment(Environment):
    """The WorkloadRun has its own thread and connections, to keep its CPU time apart."""

    def __init__(
        self,
        backend: Backend,
        namespace: str,
        connect: Callable[[], AbstractAsyncContextManager[Backend]],
    ) -> None:
        self.backend, self.namespace, self._connect = backend, namespace, connect

    async def play(self, plan: RunPlan) -> WorkloadRun:
        async def play() -> WorkloadRun:
            async with self._connect() as backend:
                run = WorkloadRun(backend, self.namespace, plan, self.now)
                await self._play_metered(run, time.thread_time)
                return run

        loop = asyncio.new_event_loop()
        task = loop.create_task(play())
        thread = asyncio.create_task(asyncio.to_thread(loop.run_until_complete, task))
        try:
            return await asyncio.shield(thread)
        finally:
            loop.call_soon_threadsafe(task.cancel)
            await asyncio.gather(thread, return_exceptions=True)
            loop.close()


class UsersCluster:
    """The namespaces are removed together at the end, so that no run is timed beside a removal."""

    backend: Backend

    def __init__(
        self, kubeconfig: str | PathLike[str] | None, context: str, say: Callable[[str], object]
    ) -> None:
        self._kubeconfig, self.context, self._say = kubeconfig, context, say
        self._namespaces: list[str] = []

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Backend]:
        from jobcore_k8s import KubernetesBackend

        async with KubernetesBackend.connect(self._kubeconfig, self.context) as backend:
            yield backend

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        async with self.connect() as self.backend:
            try:
                yield
            finally:
                for namespace in self._namespaces:
                    await self._remove(namespace)

    async def new_environment(self) -> ClusterEnvironment:
        name = f"jobcore-bench-{secrets.token_hex(6)}"
        self._namespaces.append(name)  # First, since an interrupted create may still land.
        try:
            await self.backend.create(NAMESPACES, None, {"metadata": {"name": name}})
        except BackendError as error:
            if not error.may_have_applied:
                self._namespaces.pop()
            raise
        return ClusterEnvironment(self.backend, name, self.connect)

    async def _remove(self, namespace: str) -> None:
        self._say(f"Removing the namespace {namespace}")
        try:
            await self.backend.delete(NAMESPACES, None, namespace)
            # No controller is left to take its finalizers off, and they would hold the namespace.
            for resource in (JOBS, PODS):
                async for page in list_pages(self.backend, resource, namespace):
                    held = [each for each in page["items"] if each["metadata"].get("finalizers")]
                    await asyncio.gather(*(self._release(resource, each) for each in held))
        except BackendError as error:
            if not (isinstance(error, ApiError) and error.code == 404):
                self._say(f"The namespace {namespace} may be left, for you to delete: {error}")

    async def _release(self, resource: Resource, obj: Json) -> None:
        namespace, name = obj["metadata"]["namespace"], obj["metadata"]["name"]
        try:
            await self.backend.patch(resource, namespace, name, {"metadata": {"finalizers": None}})
        except ApiError as error:
            if error.code != 404:
                raise
