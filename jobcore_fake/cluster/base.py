"""What a test can do with a cluster, whether it is the fake or a real control plane."""

from __future__ import annotations

import asyncio
import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from jobcore import EVENTS, Backend, Clock, JobKind, Json
from jobcore.conversion import ResourceOrClass, from_json, resource_of
from jobcore_fake.api import ClusterApi
from jobcore_fake.api.logs import choose_container
from jobcore_fake.cluster.controllers import Controllers
from jobcore_fake.cluster.lookup import Lookup, Manifest, Reference, copied
from jobcore_fake.cluster.options import MountOptions
from jobcore_fake.cluster.waits import Waits
from jobcore_fake.error_log import listening_for_errors
from jobcore_fake.jobs import JobKinds, JobObject
from jobcore_fake.node import Kubelet, Step
from jobcore_fake.node.node_objects import edit_node
from jobcore_fake.node.notes import Notes
from jobcore_fake.node.script import Selectors
from jobcore_fake.timeline import Timeline

if TYPE_CHECKING:
    from jobcore_fake.server import Mount
    from jobcore_fake.server.access import ClusterAccess

T = TypeVar("T")


class Cluster(ABC):
    """A subclass brings the API server, and the way in which time passes."""

    api: ClusterApi
    backend: Backend
    _lookup: Lookup
    _waits: Waits

    def __init__(self, clock: Clock, kind: JobKind | None) -> None:
        self.clock, self.timeline, self._kinds = clock, Timeline(clock), JobKinds(kind)
        self._controllers: Controllers | None = None
        self._kubelet: Kubelet | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._closed = False
        self._logged_error: Exception | None = None
        self._on_close = AsyncExitStack()

    async def __aenter__(self) -> Self:
        if self._loop:
            raise RuntimeError("a cluster can be started only once")
        self._loop = asyncio.get_running_loop()
        await self._start()
        self._on_close.enter_context(listening_for_errors(self.clock, self._keep_first_error))
        return self

    async def __aexit__(self, error_type: object, *_: object) -> None:
        try:
            await self._on_close.aclose()
        finally:
            self._closed = True
            if self._kubelet:
                await self._kubelet.aclose()
            if self._controllers:
                await self._controllers.stop()
            await self._stop()
        if error_type is None:
            self._raise_hidden_errors()

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        """The event loop that the cluster runs on."""
        return self._require_running()

    @property
    def kubelet(self) -> Kubelet:
        if self._kubelet is None:
            raise RuntimeError("no container runs in a cluster with kubelet=False")
        return self._kubelet

    # Setting the scene

    def script(self, *steps: Step, **selectors: Unpack[Selectors]) -> None:
        """Say what the containers that match the selectors do, from their next run on.

        Successive runs within one Job take the steps in turn, and the last step repeats. Where
        scripts overlap, the one with the most selectors wins, then the latest. A sidecar follows
        only a script that has `container=`, or `Exec`.

        A pod whose restartPolicy is Always, as a Deployment's is, keeps running. It follows only a
        script that has `workload=`, `labels=`, `image=`, `container=` or `where=`, or `Exec`.
        """
        self.kubelet.script(*steps, **selectors)

    async def submit(self, manifest: Manifest, namespace: str | None = None) -> JobObject:
        """Create the objects in a dict, YAML text or a file, and their namespace if need be.

        It also takes a model of kubernetes-asyncio's, a CustomResource class, for its CRD, or an
        instance of one, whose CRD is created if it is missing.

        The result is the last Job among them, or else the last object, as it was created. Beside a
        Job, objects of an API group that is not served are skipped, with a note in the timeline.
        """
        return self._present(await self._write(lambda: self._lookup.create(manifest, namespace)))

    async def patch(self, job: Reference, changes: Json, namespace: str | None = None) -> None:
        """Merge changes into a Job, or into any object given as JSON."""
        target = self._target(job, namespace)
        await self._write(
            lambda: self.api.patch(*target, copied(changes), field_validation="Strict")
        )

    async def delete(self, job: Reference, namespace: str | None = None) -> None:
        """Delete a Job with its pods, as kubectl does, or any object given as JSON."""
        target = self._target(job, namespace)
        await self._write(lambda: self.api.delete(*target, {"propagationPolicy": "Background"}))

    async def evict(self, pod: Reference, namespace: str | None = None) -> None:
        """Evict a pod now, as draining its node would."""
        found = self._lookup.pod(pod, namespace)
        metadata = found["metadata"]
        await self._write(lambda: self.api.evict(metadata["namespace"], metadata["name"]))

    async def bind(self, pod: Reference, node: str, namespace: str | None = None) -> None:
        """Put a pod on a node, as the scheduler that it names would."""
        metadata = self._lookup.pod(pod, namespace)["metadata"]
        await self._write(lambda: self.api.bind(metadata["namespace"], metadata["name"], node))

    async def set_node(
        self,
        name: str,
        *,
        labels: Mapping[str, str | None] | None = None,
        allocatable: Mapping[str, str | float | None] | None = None,
        taints: Sequence[str] | None = None,
    ) -> None:
        """Change a node, or add a node of this name. Editing the Node object does the same.

        `labels` and `allocatable`, such as {"cpu": 4, "nvidia.com/gpu": 1}, are merged in, and None
        removes an entry. `taints`, such as ["team=ml:NoSchedule"], replace the node's own.
        """
        await self._write(lambda: edit_node(self.api, name, labels, allocatable, taints))

    async def kill_node(self, name: str) -> None:
        """Make a node go silent for good. If it was the last one, a new node like it joins.

        Its pods keep their phase, and stay Terminating once deleted. After 50 seconds they are not
        Ready. They are evicted when their toleration runs out, by default 300 seconds later.
        """
        self._check()
        self.kubelet.nodes.kill(name)
        await self.advance(0)

    def skew_clock(self, seconds: float, node: str | None = None) -> None:
        """Set a node's clock, or every node's, this far ahead. Negative seconds set it behind."""
        self.kubelet.nodes.skew_clock(seconds, node)

    # Moving time

    async def run(self, manifest: Manifest, namespace: str | None = None) -> JobObject:
        """Submit a Job and run it to its end."""
        return await self.run_until_finished(await self.submit(manifest, namespace))

    async def run_until_finished(
        self, job: Reference, namespace: str | None = None, *, timeout: float | None = None
    ) -> JobObject:
        """The Job once it is Complete or Failed. StuckError says why, if it never will be."""
        found = self._lookup.job(job, namespace)
        return self._present(await self._waits.until_finished(found, timeout))

    async def run_until_idle(self, *, timeout: float | None = None) -> None:
        """Run until nothing more will happen by itself. Jobs may be left unfinished."""
        await self._waits.until_idle(timeout)

    async def run_until(
        self, condition: Callable[[], T] | Awaitable[T], *, timeout: float | None = None
    ) -> T:
        """Run until a function returns something true, or an awaitable is done, and return that.

        The function may be async. It is called whenever the cluster has settled. The wait goes on
        to the next runs of CronJobs, unless it is for an awaitable that may be an HTTP client.
        """
        if callable(condition):
            with self._through_schedules(for_a_client=False):
                return await self._waits.until_true(condition, timeout)
        if not inspect.isawaitable(condition):
            raise TypeError(f"give a function or an awaitable, not {condition!r}")
        with self._through_schedules(for_a_client=True):
            return await self._waits.until_done(condition, timeout)

    async def advance(self, seconds: float) -> None:
        """Let this much time pass."""
        await self._waits.advance(seconds)

    async def step(self) -> bool:
        """Move on to the next thing that happens. False if nothing will."""
        return await self._waits.step()

    # Looking

    def job(self, job: Reference, namespace: str | None = None) -> JobObject:
        """A Job as it is now, or as it last was if it has been deleted."""
        return self._present(self._lookup.job(job, namespace))

    def get(self, resource: ResourceOrClass[T], name: str, namespace: str = "default") -> T | None:
        """Any object as it is now, as its resource's class if that has one, or None."""
        resource = resource_of(resource)
        found = self.api.peek(resource, namespace, name)
        return None if found is None else from_json(resource, copied(found))

    def pods(self, job: Reference | None = None, namespace: str | None = None) -> list[Json]:
        """The pods of a Job or of any owner given as JSON, or all pods, the oldest first."""
        owner = None if job is None else self._lookup.job_or_other(job, namespace)
        return [copied(pod) for pod in self._lookup.pods(owner, namespace)]

    def events(self, job: Reference | None = None, namespace: str | None = None) -> list[Json]:
        """The events about a Job or any object given as JSON, or all, by latest occurrence."""
        events = self.api.objects(EVENTS, namespace)
        if job is not None:
            uid = self._lookup.job_or_other(job, namespace)["metadata"]["uid"]
            events = [e for e in events if e.get("involvedObject", {}).get("uid") == uid]
        return sorted(map(copied, events), key=lambda e: int(e["metadata"]["resourceVersion"]))

    def logs(
        self,
        pod: Reference,
        container: str | None = None,
        *,
        namespace: str | None = None,
        previous: bool = False,
    ) -> str:
        """What a pod's first container, or a named one, has written. ApiError if it cannot have."""
        found = self._lookup.pod(pod, namespace)
        name = choose_container(found, container or found["spec"]["containers"][0]["name"])
        return self.kubelet.log_text(found, name, previous=previous)

    # Other clients

    @property
    def kubeconfig(self) -> Path:
        """A kubeconfig for this cluster. The first use starts the fake's HTTP server."""
        return self.server.kubeconfig

    @property
    @abstractmethod
    def server(self) -> ClusterAccess: ...

    @abstractmethod
    def mount_respx(self, **options: Unpack[MountOptions]) -> AbstractContextManager[Mount]: ...

    @abstractmethod
    async def _start(self) -> None: ...

    @abstractmethod
    async def _stop(self) -> None:
        """Called once the node and the controllers have stopped."""

    @abstractmethod
    async def _settle(self) -> None:
        """Return once what has been written so far has had its immediate effects."""

    @abstractmethod
    async def _perform(self, write: Callable[[], Json]) -> Json:
        """Call a function that writes through `api`."""

    @abstractmethod
    def _through_schedules(self, *, for_a_client: bool) -> AbstractContextManager[object]:
        """Within this block, a CronJob's next run counts as something left to happen."""

    def _require_running(self) -> asyncio.AbstractEventLoop:
        if self._loop is None or self._closed:
            raise RuntimeError("the cluster is not running: use it inside its `with` block")
        return self._loop

    def _notes(self, *, assume_exists: bool) -> Notes:
        assume = self.timeline._note_assumption if assume_exists else None
        return Notes(self.timeline.note, self.timeline.caveat, assume)

    def _require_fake(self, what: str) -> None:  # noqa: B027
        """A real cluster raises NeedsFake."""

    def _present(self, obj: Json) -> JobObject:
        return JobObject(copied(obj), self._kinds.final_condition(obj))

    def _target(self, reference: Reference, namespace: str | None) -> tuple[Any, str | None, str]:
        obj = self._lookup.job(reference, namespace) if isinstance(reference, str) else reference
        resource, metadata = self._lookup.resource_of(obj), obj["metadata"]
        home = metadata.get("namespace") or namespace or "default"
        return resource, home if resource.namespaced else None, metadata["name"]

    async def _write(self, write: Callable[[], Json]) -> Json:
        self._check()
        reply = await self._perform(write)
        await self.advance(0)
        return reply

    def _runs_processes(self) -> bool:
        return bool(self._kubelet and self._kubelet.runs_processes)

    def _check(self) -> None:
        if self.loop is not asyncio.get_running_loop():
            raise RuntimeError(
                "the cluster runs on another event loop: give the test and its fixtures the same "
                "loop scope, or start a cluster inside the test"
            )
        self._raise_hidden_errors()

    def _keep_first_error(self, error: Exception) -> None:
        self._logged_error = self._logged_error or error

    def _raise_hidden_errors(self) -> None:
        error, self._logged_error = self._logged_error, None
        if error:
            raise error
        if self._kubelet:
            self._kubelet.check()
        if self._controllers:
            self._controllers.check()
