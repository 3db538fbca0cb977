"""What turns a bare control plane into a cluster like the fake's, and cleans it after a test."""

from __future__ import annotations

import asyncio
import time
from weakref import WeakKeyDictionary

from jobcore import Backend
from jobcore.model import batch_job
from jobcore_fake.api import CRDS, STORAGE_CLASSES
from jobcore_fake.api.kinds.namespaces import INITIAL_NAMESPACES
from jobcore_fake.real.control_plane import ETCD_SOCKET, ControlPlane
from jobcore_fake.real.snapshot import Snapshot
from jobcore_fake.system.standard import STANDARD_CLASS

ADMISSION_DELAY = 1.2  # kube-apiserver reloads its admission policies once a second.

# The scripted node does the work of the controllers that look after nodes. A group is a process.
_CONTROLLERS = {
    "controllers": (
        *("cronjob", "daemonset", "deployment", "replicaset", "statefulset", "disruption"),
        *("namespace", "serviceaccount", "root-ca-cert-publisher", "clusterrole-aggregation"),
        *("persistentvolume-binder", "pvc-protection", "pv-protection"),
        *("podgc", "ttl-after-finished", "replicationcontroller"),
    ),
    "garbage-collector": ("garbagecollector", "resourcequota"),
    "job-controller": ("job",),
}
_FLAGS = ("--kube-api-qps=1000", "--kube-api-burst=2000", "--root-ca-file=authority.crt")
_SIGNS_OF_READINESS = (
    *(f"/api/v1/namespaces/{each}/serviceaccounts/default" for each in INITIAL_NAMESPACES),
    *(f"/api/v1/namespaces/{each}/configmaps/kube-root-ca.crt" for each in INITIAL_NAMESPACES),
    "/api/v1/namespaces/default/services/kubernetes",
    "/apis/apiregistration.k8s.io/v1/apiservices/{version}.{group}".format(
        version=batch_job.DEFINITION["spec"]["versions"][0]["name"],
        group=batch_job.DEFINITION["spec"]["group"],
    ),
)
_SNAPSHOTS: WeakKeyDictionary[ControlPlane, Snapshot] = WeakKeyDictionary()
_IN_USE: set[ControlPlane] = set()


class System:
    """kube-controller-manager's part, for one cluster's life. Its processes outlast that."""

    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane

    async def start(self, backend: Backend, *, runs_jobs: bool) -> None:
        if self._plane in _IN_USE:
            raise RuntimeError("a control plane holds one cluster at a time")
        if is_new := self._plane not in _SNAPSHOTS:
            await backend.create(CRDS, None, batch_job.DEFINITION)
            await backend.create(STORAGE_CLASSES, None, STANDARD_CLASS)
        for name in _CONTROLLERS:
            if name == "job-controller" and not runs_jobs:
                self._plane.stop(name)
            elif name not in self._plane.processes:
                self._launch(name)
        if is_new:
            _SNAPSHOTS[self._plane] = await asyncio.to_thread(self._snapshot_when_ready)
        _IN_USE.add(self._plane)

    async def clean(self) -> None:
        try:
            touched = await asyncio.to_thread(_SNAPSHOTS[self._plane].restore)
        finally:
            _IN_USE.remove(self._plane)
        if any(b"admissionpolic" in key or b"webhookconfig" in key for key in touched):
            await asyncio.sleep(ADMISSION_DELAY)

    def discover_kinds(self) -> None:
        """Left alone, the garbage collector would learn of a new CRD only after 30 seconds."""
        self._plane.stop("garbage-collector")
        self._launch("garbage-collector")

    def check(self) -> None:
        self._plane.check(*self._plane.processes.keys() & {"etcd", "kube-apiserver", *_CONTROLLERS})

    def _launch(self, name: str) -> None:
        self._plane.start_controller_manager(*_CONTROLLERS[name], flags=_FLAGS, name=name)

    def _snapshot_when_ready(self) -> Snapshot:
        deadline = time.monotonic() + 120
        for path in _SIGNS_OF_READINESS:
            while not self._plane.answers(path):
                self.check()
                if time.monotonic() > deadline:
                    raise RuntimeError(f"the control plane has not made {path}")
                time.sleep(0.1)
        return Snapshot(self._plane.folder / ETCD_SOCKET)
