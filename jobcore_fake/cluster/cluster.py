"""A whole cluster in memory, for async code: API server, node, controller and virtual time."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from jobcore import CRON_JOBS, PODS, JobKind, Json, Policy
from jobcore.model import batch_job
from jobcore_fake.api import CRDS, ApiServer
from jobcore_fake.api.admission import PodAdmission
from jobcore_fake.backend import FakeBackend
from jobcore_fake.cluster.base import Cluster
from jobcore_fake.cluster.controllers import EVERY_MANAGER, Controllers, check_options
from jobcore_fake.cluster.diagnosis import Diagnosis
from jobcore_fake.cluster.hidden_ledgers import HiddenLedgers
from jobcore_fake.cluster.lookup import Lookup
from jobcore_fake.cluster.options import ControllerOptions, MountOptions
from jobcore_fake.cluster.unheeded import report_unheeded_settings
from jobcore_fake.cluster.waits import Waits
from jobcore_fake.node import Kubelet
from jobcore_fake.node.annotation import refuse_bad_script
from jobcore_fake.system import start_system
from jobcore_fake.system.workloads import WorkloadControllers
from jobcore_fake.time.clients import Pacer
from jobcore_fake.time.cluster_clock import ClusterClock
from jobcore_fake.time.collector import collecting_less_often
from jobcore_fake.time.driver import Driver
from jobcore_fake.time.hot_loop import HotLoopDetector
from jobcore_fake.time.limits import WaitLimits
from jobcore_fake.timeline.recorder import TimelineRecorder

if TYPE_CHECKING:
    from jobcore_fake.server import Mount, Server


class FakeCluster(Cluster):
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

    api: ApiServer
    backend: FakeBackend
    clock: ClusterClock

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
        check_options(controller, controller_options)
        super().__init__(ClusterClock(self._runs_processes, start, seed), kind)
        self.api = api = ApiServer(self.clock, seed=seed)
        self.backend, kinds = FakeBackend(api), self._kinds
        self._lookup = Lookup(api, kinds, self.timeline)
        self._recorder = TimelineRecorder(api, self.timeline, kinds)
        if controller:
            options = {"managed_by": EVERY_MANAGER, **controller_options}
            self._controllers = Controllers(api, HiddenLedgers(api), kinds, options)
            report_unheeded_settings(api, controller_options, self.timeline.caveat)
        limits = WaitLimits.from_patience(patience)
        self._driver = Driver(self.clock, limits, self._recorder, self._lookup.unfinished_jobs)
        self.clock.report_busy_spells_to(HotLoopDetector(api, kinds, limits))
        self._has_default_start, self._finish_on_poll = start is None, finish_on_poll
        notes = self._notes(assume_exists=assume_exists)
        api.add_admission(admission := PodAdmission(api, notes.assume))
        if kubelet:
            self._kubelet = Kubelet(api, nodes, notes, self._write_account)
            api.add_admission(refuse_bad_script)
            api.log_source = self._kubelet.read_log
        managers = self._controllers.managers if self._controllers else None
        policy = controller_options.get("policy") or Policy()
        diagnosis = Diagnosis(api, managers, policy, admission, self._kubelet, assume_exists)
        self._waits = Waits(
            self._driver, self._lookup, kinds, diagnosis, self._kubelet, self._check
        )
        start_system(api, self.timeline.caveat)
        self._workloads = WorkloadControllers(api)
        api.create(CRDS, None, batch_job.DEFINITION)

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

    async def _start(self) -> None:
        if self._controllers:
            await self._controllers.start()
        await self._on_close.enter_async_context(self._workloads)
        self._on_close.enter_context(collecting_less_often())

    async def _stop(self) -> None:
        pass

    async def _settle(self) -> None:
        await self.clock.settle()

    async def _perform(self, write: Callable[[], Json]) -> Json:
        return write()

    def _through_schedules(self, *, for_a_client: bool) -> AbstractContextManager[object]:
        if for_a_client and self.clock.clients.servers:
            return nullcontext()
        count_run = self._driver.limits.counting_scheduled_runs()
        return self._workloads.cron_clock.in_foreground(count_run)
