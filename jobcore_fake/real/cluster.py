"""A cluster with the fake's methods and node, and Kubernetes' own control plane."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, AsyncExitStack
from typing import Any, NoReturn, Unpack

from jobcore import LEASES, Backend, BackendWrapper, Call, Clock, JobKind, Json, Policy
from jobcore.model.keys import BUILTIN_MANAGER, DEFAULT_MANAGER
from jobcore_fake.api.admission import PodAdmission
from jobcore_fake.cluster.base import Cluster
from jobcore_fake.cluster.controllers import EVERY_MANAGER, Controllers, check_options, managers_in
from jobcore_fake.cluster.diagnosis import Diagnosis
from jobcore_fake.cluster.lookup import Lookup
from jobcore_fake.cluster.options import ClusterOptions, ControllerOptions, MountOptions
from jobcore_fake.cluster.synchronous import SyncCluster
from jobcore_fake.cluster.unheeded import report_unheeded_settings
from jobcore_fake.cluster.waits import Waits
from jobcore_fake.node import Kubelet
from jobcore_fake.real.api import RealApi
from jobcore_fake.real.clock import RealClock
from jobcore_fake.real.control_plane import ControlPlane
from jobcore_fake.real.errors import NeedsFake
from jobcore_fake.real.logs import serving_logs
from jobcore_fake.real.outlook import Outlook
from jobcore_fake.real.stand_ins import StandIns
from jobcore_fake.real.system import System
from jobcore_fake.real.waiting import RealDriver
from jobcore_fake.remote import NodeLink, Tasks
from jobcore_fake.remote.node_link import Registration
from jobcore_fake.server.access import ClusterAccess
from jobcore_fake.timeline.recorder import TimelineRecorder
from jobcore_k8s import KubernetesBackend

LONGEST_WAIT = 120


class RealCluster(Cluster):
    """`FakeCluster` on a real control plane, and on real time. Use it with `async with`.

    It starts a `ControlPlane` of its own, unless it is given one that runs, which it leaves as it
    found it. kube-controller-manager runs the workloads, and the Jobs that name no manager.
    If you give keywords for `jobcore.Controller`, jobcore runs every Job, as on the fake.

    A wait that would take more than `longest_wait` seconds raises NeedsFake, as does anything else
    that only the fake has. `seed` and `patience` have no effect.
    """

    api: RealApi
    clock: RealClock

    def __init__(
        self,
        plane: ControlPlane | None = None,
        *,
        longest_wait: float = LONGEST_WAIT,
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
        super().__init__(RealClock(self._keep_first_error, self._require_fake), kind)
        self.needed_fake: NeedsFake | None = None
        """The first NeedsFake that was raised, in case the code under test has caught it."""
        if start is not None and abs(start - self.clock.now()) > LONGEST_WAIT:
            self._require_fake("a start date that the test chooses")
        if finish_on_poll:
            self._require_fake("finish_on_poll, which skips time")
        self._plane, self._longest_wait = plane, longest_wait
        self._nodes, self._assumes = nodes if kubelet else None, assume_exists
        managed_by = EVERY_MANAGER if controller_options else DEFAULT_MANAGER
        self._options = {"managed_by": managed_by, **controller_options} if controller else None
        self._given_options = controller_options
        self._infrastructure = AsyncExitStack()

    @property
    def server(self) -> RealServer:
        """The API server's address and credentials."""
        self._require_running()
        return self._server

    def mount_respx(self, **options: Unpack[MountOptions]) -> NoReturn:
        """Raises NeedsFake."""
        self._require_fake("a server that is mounted in respx")

    async def _start(self) -> None:
        try:
            await self._connect(self._infrastructure)
            if self._controllers:
                await self._controllers.start()
            await self._settle()
        except BaseException:
            await self.__aexit__(BaseException)
            raise

    async def _connect(self, stack: AsyncExitStack) -> None:
        plane = self._plane or stack.enter_context(ControlPlane())
        self._server, self._system = RealServer(plane, self._require_fake), System(plane)
        server = await stack.enter_async_context(KubernetesBackend.connect(plane.kubeconfig))
        runs_jobs = self._options is not None and None not in managers_in(self._options)
        await self._system.start(server, runs_jobs=runs_jobs)
        if self._plane:
            stack.push_async_callback(self._system.clean)
        stack.callback(self.clock.cancel_timers)
        stack.push_async_callback((tasks := Tasks(self._keep_first_error)).aclose)
        self.clock.start_counting()
        self.backend = backend = _CountingBackend(server, self.clock)
        kinds, notes = self._kinds, self._notes(assume_exists=self._assumes)
        self.api = api = RealApi(server, backend, tasks, {*kinds.by_resource}, self._require_fake)
        api.on_new_kind = self._system.discover_kinds
        self._lookup = Lookup(api, kinds, self.timeline)
        TimelineRecorder(api, self.timeline, kinds)
        StandIns(api, backend, tasks, notes.assume)
        outlook = Outlook(api, kinds, runs_jobs=runs_jobs)
        logs = serving_logs(plane.folder, api, lambda: self.kubelet.read_log)
        registration = Registration(await stack.enter_async_context(logs), api.send_eviction)
        link = NodeLink(api, backend, tasks, registration)
        await api.start()
        if self._nodes is not None:
            self._kubelet = Kubelet(link, self._nodes, notes, self._server.write_service_account)
        managers: Collection[str | None] | None = None
        if self._options:
            self._controllers = Controllers(api, backend, kinds, self._options)
            report_unheeded_settings(api, self._given_options, self.timeline.caveat)
            managers = [*self._controllers.managers, *([None, BUILTIN_MANAGER] * runs_jobs)]

        def is_working() -> bool:
            return bool(backend.writes or link.is_writing or self._runs_processes())

        self._driver = RealDriver(
            self.clock, outlook, self._longest_wait, is_working, self._require_fake
        )
        policy: Any = (self._options or {}).get("policy") or Policy()
        admission = PodAdmission(api, notes.assume)
        diagnosis = Diagnosis(api, managers, policy, admission, self._kubelet, self._assumes)
        self._waits = Waits(
            self._driver, self._lookup, kinds, diagnosis, self._kubelet, self._check
        )

    async def _stop(self) -> None:
        await self._infrastructure.aclose()

    async def _settle(self) -> None:
        await self._driver.settle()

    async def _perform(self, write: Callable[[], Json]) -> Json:
        return await asyncio.to_thread(write)

    def _through_schedules(self, *, for_a_client: bool) -> AbstractContextManager[object]:
        return self._driver.through_schedules()

    def _check(self) -> None:
        super()._check()
        self._system.check()

    def _require_fake(self, what: str) -> NoReturn:
        error = NeedsFake(f"only the fake has {what}")
        self.needed_fake = self.needed_fake or error
        raise error


class SyncRealCluster(SyncCluster[RealCluster]):
    """`RealCluster` for plain code: the same arguments and methods, without `async` or `await`."""

    def __init__(
        self,
        plane: ControlPlane | None = None,
        *,
        longest_wait: float = LONGEST_WAIT,
        **options: Unpack[ClusterOptions],
    ) -> None:
        super().__init__(RealCluster(plane, longest_wait=longest_wait, **options))
        self.clock = self._cluster.clock

    @property
    def api(self) -> RealApi:
        return self._cluster.api

    @property
    def backend(self) -> Backend:
        return self._cluster.backend

    @property
    def server(self) -> RealServer:
        return self._cluster.server


class RealServer(ClusterAccess):
    def __init__(self, plane: ControlPlane, refuse: Callable[[str], NoReturn]) -> None:
        self.url, self.kubeconfig, self._refuse = plane.url, plane.kubeconfig, refuse
        self._credentials = plane.token, plane.authority.read_bytes()

    @property
    def chaos(self) -> NoReturn:
        self._refuse("fault injection")

    @property
    def requests(self) -> NoReturn:
        self._refuse("a log of requests")


class _CountingBackend(BackendWrapper):
    """`writes` are those under way, apart from the renewals of leases, which never end."""

    def __init__(self, inner: Backend, clock: Clock) -> None:
        super().__init__(inner, clock=clock)
        self.writes = 0

    async def request(self, call: Call) -> Any:
        counts = call.is_write and call.resource != LEASES
        self.writes += counts
        try:
            return await super().request(call)
        finally:
            self.writes -= counts
