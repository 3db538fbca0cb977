"""The kubelet as the API server meets it: it follows pods, and serves their logs."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from typing import Unpack

from jobcore import NODES
from jobcore.backend import ApiError
from jobcore.model.resources import PODS, Resource
from jobcore.model.wire import Json
from jobcore_fake.api import CLAIMS, LogOptions, NodeApi
from jobcore_fake.node.host import Host
from jobcore_fake.node.log import Log
from jobcore_fake.node.notes import Notes
from jobcore_fake.node.obstacles import Obstacle, find_obstacle
from jobcore_fake.node.pod import PodWorker
from jobcore_fake.node.pool import NodePool
from jobcore_fake.node.sandbox import WriteAccount
from jobcore_fake.node.script import Script, Selectors
from jobcore_fake.node.steps import Step

_WAITING_FOR = {
    "ErrImagePull": "image can't be pulled",
    "ImagePullBackOff": "trying and failing to pull image",
}


class Kubelet:
    """Schedules and runs every pod of an API server, by callbacks on that server's clock."""

    def __init__(self, api: NodeApi, nodes: int, notes: Notes, write_account: WriteAccount) -> None:
        self._api = api
        self.nodes = NodePool(api, nodes, notes.note)
        self._host = Host(api, self.nodes, notes, write_account)
        self._workers: dict[str, PodWorker] = {}
        self._removed: list[PodWorker] = []
        self._due: dict[PodWorker, None] = {}
        self._unsubscribe = api.subscribe(None, self._on_write)
        for pod in api.objects(PODS):
            self._on_write("ADDED", PODS, None, pod)

    def script(self, *steps: Step, **selectors: Unpack[Selectors]) -> None:
        """Say what containers do. See `FakeCluster.script`."""
        self._host.scripts.add(Script(steps, selectors))

    def play_every_scheduler(self) -> None:
        """From now on, place a pod whichever scheduler it names."""
        self._host.scheduler.plays_every_scheduler = True

    def lead_commands_to(self, write_account: WriteAccount) -> None:
        """From now on, real commands reach the cluster through another of its servers."""
        self._host.processes.write_account = write_account

    @property
    def runs_processes(self) -> bool:
        """Whether a real process is at work, so that virtual time must not run ahead."""
        return self._host.processes.busy

    @property
    def runs_functions(self) -> bool:
        return bool(self._host.functions.tasks)

    @property
    def runs_to_settle(self) -> float:
        """After this many attempts, the scripts only repeat themselves."""
        return self._host.scripts.runs_to_settle

    def check(self) -> None:
        """Raise what went wrong in a script's own code, where no caller could be told."""
        if self._host.errors:
            error = self._host.errors[0]
            self._host.errors.clear()
            raise error

    def obstacle_of(self, pod: Json) -> Obstacle | None:
        worker = self._workers.get(pod["metadata"]["uid"])
        return find_obstacle(self._host, worker.state) if worker else None

    def log_text(self, pod: Json, container: str, *, previous: bool = False) -> str:
        return self._find_log(pod, container, previous).text()

    def read_log(self, pod: Json, name: str, options: LogOptions) -> AsyncGenerator[bytes, None]:
        return self._find_log(pod, name, options.previous).read(options)

    async def aclose(self) -> None:
        """Kill every container, and wait until its processes have gone."""
        self._unsubscribe()
        self._due.clear()
        for worker in (*self._workers.values(), *self._removed):
            worker.state.removed = True
            if not worker.state.over or worker.state.on_dead_node:
                worker.abandon()
        await self._host.processes.aclose()
        await self._host.functions.aclose()

    def _on_write(self, _: str, resource: Resource, old: Json | None, new: Json | None) -> None:
        if resource.plural == "pods" and not resource.group:
            self._on_pod(old, new)
            return
        if resource.plural == NODES.plural and not resource.group:
            self.nodes.heed(old, new)
        if resource.plural in (NODES.plural, CLAIMS.plural):
            self._host.backlog.retry_soon()
        if new:
            self._host.on_write(resource, new)
        elif old:
            self._host.scripts.forget(old["metadata"]["uid"])

    def _on_pod(self, old: Json | None, new: Json | None) -> None:
        if new is None:
            if old and (gone := self._workers.pop(old["metadata"]["uid"], None)):
                gone.state.removed = True
                if not gone.state.over:
                    self._sync_soon(gone)
                    self._keep_until_stopped(gone)
                elif gone.state.on_dead_node:
                    gone.abandon()
            return
        uid = new["metadata"]["uid"]
        worker = self._workers.get(uid)
        if worker is None:
            worker = self._workers[uid] = PodWorker(self._host, new)
            self._sync_soon(worker)
        elif worker.update(new):
            self._sync_soon(worker)
            if "deletionTimestamp" in new["metadata"] and not worker.state.over:
                self._signal_at_once(worker, new["metadata"])

    def _signal_at_once(self, worker: PodWorker, metadata: Json) -> None:
        """A container that exits on SIGTERM is gone before the built-in controller's next sync."""
        stored = self._api.peek(PODS, metadata["namespace"], metadata["name"])
        # If the stored pod is newer, its own callback is still to come.
        if stored is worker.state.pod:
            worker.sync()

    def _keep_until_stopped(self, worker: PodWorker) -> None:
        """Keep a removed pod's worker while its containers may still run."""
        if len(self._removed) % 256 == 255:
            self._removed = [other for other in self._removed if not other.state.over]
        self._removed.append(worker)

    def _sync_soon(self, worker: PodWorker) -> None:
        if not self._due:
            self._api.clock.call_later(0, self._sync_due)
        self._due[worker] = None

    def _sync_due(self) -> None:
        due, self._due = self._due, {}
        for worker in due:
            worker.sync()

    def _find_log(self, pod: Json, name: str, previous: bool) -> Log:
        worker = self._workers.get(pod["metadata"]["uid"])
        if worker and worker.state.on_dead_node:
            problem = f"dial tcp {worker.state.node.name}:10250: connect: no route to host"
            raise ApiError(500, "InternalError", problem)
        containers = worker.state.containers if worker else ()
        container = next((c for c in containers if c.name == name), None)
        subject = f'container "{name}" in pod "{pod["metadata"]["name"]}"'
        if container is None:
            problem = f"{subject} is not available"
        elif execution := container.last_state if previous else container.latest:
            return execution.log
        elif previous:
            problem = f"previous terminated {subject} not found"
        elif container.waiting:
            reason = container.waiting["reason"]
            problem = f"{subject} is waiting to start: {_WAITING_FOR.get(reason, reason)}"
        else:
            problem = f"{subject} is terminated"
        raise ApiError(400, "BadRequest", problem)
