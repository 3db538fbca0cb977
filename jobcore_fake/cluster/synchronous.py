"""A cluster for code that is not async."""

from __future__ import annotations

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, Unpack, overload

from jobcore import Json
from jobcore.conversion import ResourceOrClass
from jobcore_fake.cluster.base import Cluster
from jobcore_fake.cluster.cluster import FakeCluster
from jobcore_fake.cluster.lookup import Manifest, Reference
from jobcore_fake.cluster.options import ClusterOptions, MountOptions
from jobcore_fake.jobs import JobObject
from jobcore_fake.node import Step
from jobcore_fake.node.script import Selectors

if TYPE_CHECKING:
    from jobcore_fake.server import Mount, Server

T = TypeVar("T")
C = TypeVar("C", bound=Cluster)


class SyncCluster(Generic[C]):
    """Runs a cluster on a thread of its own."""

    def __init__(self, cluster: C) -> None:
        self._cluster, self.timeline = cluster, cluster.timeline
        self._require_fake = cluster._require_fake
        self._thread = threading.Thread(target=self._serve, name="jobcore cluster", daemon=True)
        self._started: Future[asyncio.AbstractEventLoop] = Future()
        self._stop = asyncio.Event()

    def __enter__(self) -> Self:
        self._thread.start()
        try:
            self.call(self._cluster.__aenter__)
        except BaseException:
            self._end_thread()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self.call(lambda: self._cluster.__aexit__(*error))
        finally:
            self._end_thread()

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        return self._cluster.loop

    @overload
    def call(self, function: Callable[[], Awaitable[T]]) -> T: ...
    @overload
    def call(self, function: Callable[[], T]) -> T: ...
    def call(self, function: Callable[[], Any]) -> Any:
        """Call a function, async or not, on the cluster's thread."""
        if not self._thread.is_alive():
            raise RuntimeError("the cluster is not running: use it inside its `with` block")
        if threading.current_thread() is self._thread:
            if inspect.iscoroutine(result := function()):
                result.close()
                raise RuntimeError("code that the cluster runs can look at it, but not wait for it")
            return result

        async def invoke() -> Any:
            result = function()
            return await result if inspect.isawaitable(result) else result

        future = asyncio.run_coroutine_threadsafe(invoke(), self._started.result())
        try:
            return future.result()
        finally:
            future.cancel()

    def script(self, *steps: Step, **selectors: Unpack[Selectors]) -> None:
        if self._thread.is_alive():
            self.call(lambda: self._cluster.script(*steps, **selectors))
        else:
            self._cluster.script(*steps, **selectors)

    def submit(self, manifest: Manifest, namespace: str | None = None) -> JobObject:
        return self.call(lambda: self._cluster.submit(manifest, namespace))

    def patch(self, job: Reference, changes: Json, namespace: str | None = None) -> None:
        self.call(lambda: self._cluster.patch(job, changes, namespace))

    def delete(self, job: Reference, namespace: str | None = None) -> None:
        self.call(lambda: self._cluster.delete(job, namespace))

    def evict(self, pod: Reference, namespace: str | None = None) -> None:
        self.call(lambda: self._cluster.evict(pod, namespace))

    def bind(self, pod: Reference, node: str, namespace: str | None = None) -> None:
        self.call(lambda: self._cluster.bind(pod, node, namespace))

    def set_node(
        self,
        name: str,
        *,
        labels: Mapping[str, str | None] | None = None,
        allocatable: Mapping[str, str | float | None] | None = None,
        taints: Sequence[str] | None = None,
    ) -> None:
        """Change a node, or add a node of this name."""
        self.call(
            lambda: self._cluster.set_node(
                name, labels=labels, allocatable=allocatable, taints=taints
            )
        )

    def kill_node(self, name: str) -> None:
        """Make a node go silent for good."""
        self.call(lambda: self._cluster.kill_node(name))

    def skew_clock(self, seconds: float, node: str | None = None) -> None:
        """Set a node's clock, or every node's, this far ahead."""
        self._look(lambda: self._cluster.skew_clock(seconds, node))

    def run(self, manifest: Manifest, namespace: str | None = None) -> JobObject:
        return self.call(lambda: self._cluster.run(manifest, namespace))

    def run_until_finished(
        self, job: Reference, namespace: str | None = None, *, timeout: float | None = None
    ) -> JobObject:
        return self.call(lambda: self._cluster.run_until_finished(job, namespace, timeout=timeout))

    def run_until_idle(self, *, timeout: float | None = None) -> None:
        self.call(lambda: self._cluster.run_until_idle(timeout=timeout))

    def run_until(self, condition: Callable[[], T], *, timeout: float | None = None) -> T:
        """The function is called off the cluster's thread, so it may use any client."""
        if not callable(condition):
            raise TypeError(f"give a function, not {condition!r}")

        def ask() -> Any:
            return asyncio.to_thread(condition)

        result: T = self.call(lambda: self._cluster.run_until(ask, timeout=timeout))
        return result

    def advance(self, seconds: float) -> None:
        self.call(lambda: self._cluster.advance(seconds))

    def step(self) -> bool:
        return self.call(self._cluster.step)

    def job(self, job: Reference, namespace: str | None = None) -> JobObject:
        return self._look(lambda: self._cluster.job(job, namespace))

    def get(self, resource: ResourceOrClass[T], name: str, namespace: str = "default") -> T | None:
        return self._look(lambda: self._cluster.get(resource, name, namespace))

    def pods(self, job: Reference | None = None, namespace: str | None = None) -> list[Json]:
        return self._look(lambda: self._cluster.pods(job, namespace))

    def events(self, job: Reference | None = None, namespace: str | None = None) -> list[Json]:
        return self._look(lambda: self._cluster.events(job, namespace))

    def logs(
        self,
        pod: Reference,
        container: str | None = None,
        *,
        namespace: str | None = None,
        previous: bool = False,
    ) -> str:
        return self._look(
            lambda: self._cluster.logs(pod, container, namespace=namespace, previous=previous)
        )

    @property
    def kubeconfig(self) -> Path:
        return self._cluster.kubeconfig

    def mount_respx(self, **options: Unpack[MountOptions]) -> AbstractContextManager[Mount]:
        return self._cluster.mount_respx(**options)

    def _look(self, read: Callable[[], T]) -> T:
        """Read once the cluster has settled, so that the answer does not depend on the threads."""
        if not self._thread.is_alive() or threading.current_thread() is self._thread:
            return read()

        async def settled() -> T:
            await self._cluster._settle()
            return read()

        return self.call(settled)

    def _serve(self) -> None:
        async def stay() -> None:
            self._started.set_result(asyncio.get_running_loop())
            await self._stop.wait()

        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            runner.run(stay())

    def _end_thread(self) -> None:
        self._started.result().call_soon_threadsafe(self._stop.set)
        self._thread.join()


class SyncFakeCluster(SyncCluster[FakeCluster]):
    """`FakeCluster` for plain code: the same arguments and methods, without `async` or `await`.

    The cluster runs on a thread of its own: reach `backend` and `clock` through `call`.
    """

    def __init__(self, **options: Unpack[ClusterOptions]) -> None:
        super().__init__(cluster := FakeCluster(**options))
        self.api, self.backend, self.clock = cluster.api, cluster.backend, cluster.clock
        self._open_to_clients, self._pacer = cluster._open_to_clients, cluster._pacer

    @property
    def server(self) -> Server:
        return self._cluster.server
