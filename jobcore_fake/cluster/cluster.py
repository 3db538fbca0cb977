"""A whole cluster in memory, for async code: API server, node, controller and virtual time."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, AsyncExitStack, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from jobcore import EVENTS, PODS, JobKind, Json, Policy
from jobcore.model import batch_job
from jobcore_fake.api import CRDS, CRON_JOBS, ApiServer
from jobcore_fake.api.admission import PodAdmission
from jobcore_fake.api.logs import choose_container
from jobcore_fake.backend import FakeBackend
from jobcore_fake.cluster.controllers import Controllers
from jobcore_fake.cluster.diagnosis import Diagnosis
from jobcore_fake.cluster.lookup import Lookup, Manifest, Reference, copied
from jobcore_fake.cluster.options import ControllerOptions, MountOptions
from jobcore_fake.cluster.waits import Waits
from jobcore_fake.error_log import listening_for_errors
from jobcore_fake.jobs import JobKinds, JobObject
from jobcore_fake.node import Kubelet, Step
from jobcore_fake.node.node_objects import edit_node
from jobcore_fake.node.notes import Notes
from jobcore_fake.node.script import Selectors
from jobcore_fake.system import start_system
from jobcore_fake.system.workloads import WorkloadControllers
from jobcore_fake.time.clients import Pacer
from jobcore_fake.time.cluster_clock import ClusterClock
from jobcore_fake.time.driver import Driver
from jobcore_fake.time.hot_loop import HotLoopDetector
from jobcore_fake.time.limits import WaitLimits
from jobcore_fake.timeline import Timeline
from jobcore_fake.timeline.recorder import TimelineRecorder

if TYPE_CHECKING:
    from jobcore_fake.server import Mount, Server

T = TypeVar("T")


class FakeCluster:
    """A cluster in memory. Use it with `async with`.

    Time stands still until a method, or a waiting client, moves it. `backend` is its
    `jobcore.Backend`, `clock` its `VirtualClock`, and `timeline` what has happened.

    - `seed` decides UIDs, pod names and the identities in a leader election.
    - `start` is the clock's first time, in seconds since the epoch. By default it is 2026-01-01,
      or the present if the cluster is opened to HTTP clients before its first Job.
    - `controller=False` runs no Job controller, and `kubelet=False` leaves pods Pending.
    - `kind` is a custom resource to run as Jobs too.
    - `patience` is how many retries a wait sits through while no pod succeeds and no Job ends.
      Its other limits grow with it.
    - `nodes` is how many nodes share the pods: fake-node, fake-node-2 and so on.
    - `assume_exists` lets a pod run though a Secret, ConfigMap, key, claim, ServiceAccount,
      PriorityClass, RuntimeClass or kind of node that it refers to is missing.
    - `finish_on_poll` runs a Job to its end when an HTTP client polls it.
    - Other keywords go to `jobcore.Controller`.

    A Job or pod is given by its name or its JSON. A name needs a namespace only if ambiguous.
    """

    def __init__(
        self,
        *,
        seed: int = 0,
        start: float | None = None,
        controller: bool = True,
        kubelet: bool = True,
        kind: JobKind | None = None,
        patience: int = 1000,
        nodes: int = 1,
        assume_exists: bool = False,
        finish_on_poll: bool = False,
        **controller_options: Unpack[ControllerOptions],
    ) -> None:
        if controller_options and not controller:
            raise TypeError(f"with controller=False, nothing takes {', '.join(controller_options)}")
        self.clock = ClusterClock(self._runs_processes, start, seed)
        self.api = ApiServer(self.clock, seed=seed)
        self.backend = FakeBackend(self.api)
        self.timeline = Timeline(self.clock)
        self._kinds = kinds = JobKinds(kind)
        self._controllers = Controllers(self.api, kinds, controller_options) if controller else None
        self._lookup = Lookup(self.api, kinds, self.timeline)
        self._recorder = TimelineRecorder(self.api, self.timeline, kinds)
        limits = WaitLimits.from_patience(patience)
        self._driver = Driver(self.clock, limits, self._recorder, self._lookup.unfinished_jobs)
        self.clock.report_busy_spells_to(HotLoopDetector(self.api, kinds, limits))
        self._has_default_start, self._finish_on_poll = start is None, finish_on_poll
        assume = self.timeline._note_assumption if assume_exists else None
        self.api.add_admission(admission := PodAdmission(self.api, assume))
        notes = Notes(self.timeline.note, self.timeline.caveat, assume)
        self._kubelet = Kubelet(self.api, nodes, notes, self._write_account) if kubelet else None
        managers = self._controllers.managers if self._controllers else None
        policy = controller_options.get("policy") or Policy()
        diagnosis = Diagnosis(self.api, managers, policy, admission, self._kubelet, assume_exists)
        self._waits = Waits(
            self._driver, self._lookup, kinds, diagnosis, self._kubelet, self._check
        )
        start_system(self.api, self.timeline.caveat)
        self._workloads = WorkloadControllers(self.api)
        self.api.create(CRDS, None, batch_job.DEFINITION)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._closed = False
        self._logged_error: Exception | None = None
        self._on_close = AsyncExitStack()

    async def __aenter__(self) -> Self:
        if self._loop:
            raise RuntimeError("a cluster can be started only once")
        self._loop = asyncio.get_running_loop()
        if self._controllers:
            await self._controllers.start()
        await self._on_close.enter_async_context(self._workloads)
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
        if error_type is None:
            self._raise_hidden_errors()

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        """The event loop that the cluster runs on."""
        if self._loop is None or self._closed:
            raise RuntimeError("the cluster is not running: use it inside its `with` block")
        return self._loop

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
        await self._write(lambda: self.api.evict(metadata["namespace"], metadata["name"], {}) or {})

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
        count_run = self._driver.limits.counting_scheduled_runs()
        through_schedules = self._workloads.cron_clock.in_foreground(count_run)
        if callable(condition):
            with through_schedules:
                return await self._waits.until_true(condition, timeout)
        if not inspect.isawaitable(condition):
            raise TypeError(f"give a function or an awaitable, not {condition!r}")
        with nullcontext() if self.clock.clients.servers else through_schedules:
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
        """A kubeconfig for this cluster. The first use starts its HTTP server, on loopback."""
        return self.server.kubeconfig

    def mount_respx(self, **options: Unpack[MountOptions]) -> AbstractContextManager[Mount]:
        """Within this block, httpx clients such as kr8s and lightkube need no socket."""
        from jobcore_fake.server import mount_respx

        return mount_respx(self, **options)

    @cached_property
    def server(self) -> Server:
        """The HTTP server, started on first use and stopped with the cluster."""
        from jobcore_fake.server import serve

        server = serve(self).start()
        self._on_close.push_async_callback(server.aclose)
        return server

    def _open_to_clients(self) -> None:
        """For the HTTP server, as it starts. A new date would upset the Jobs that exist."""
        is_new = not self._recorder.jobs_created and not any(map(self.api.count, (PODS, CRON_JOBS)))
        suits = self._driver.meet_clients(may_set_date=self._has_default_start and is_new)
        if self._has_default_start and not suits:
            self.timeline.note("the date is not today's: for that, give start=time.time()")

    def _pacer(self, *, skip_time: bool, real_time: bool = False) -> Pacer:
        """For the HTTP server, on the cluster's loop."""
        options = {"skip_time": skip_time, "finish_on_poll": self._finish_on_poll}
        return Pacer(self.api, self._kinds, self._driver, real_time=real_time, **options)

    def _write_account(self, directory: Path, namespace: str) -> dict[str, str]:
        """Lead a real command to this cluster, or to nothing if it cannot be served."""
        from jobcore_fake.server.in_cluster import write_dead_end

        self._has_default_start = False  # Pods exist, so the date stays, and needs no note.
        try:
            return self.server.write_service_account(directory, namespace)
        except ModuleNotFoundError:
            return write_dead_end(directory, namespace)

    def _present(self, obj: Json) -> JobObject:
        return JobObject(copied(obj), self._kinds.final_condition(obj))

    def _target(self, reference: Reference, namespace: str | None) -> tuple[Any, str | None, str]:
        obj = self._lookup.job(reference, namespace) if isinstance(reference, str) else reference
        resource, metadata = self._lookup.resource_of(obj), obj["metadata"]
        home = metadata.get("namespace") or namespace or "default"
        return resource, home if resource.namespaced else None, metadata["name"]

    async def _write(self, write: Callable[[], Json]) -> Json:
        self._check()
        reply = write()
        await self.advance(0)
        return reply

    def _runs_processes(self) -> bool:
        return bool(self._kubelet and self._kubelet.runs_processes)

    def _check(self) -> None:
        if self.loop is not asyncio.get_running_loop():
            raise RuntimeError(
                "the cluster runs on another event loop: give the test and its fixtures the same "
                "loop scope, or start a FakeCluster inside the test"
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
