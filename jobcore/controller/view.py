"""The controller's caches: which Jobs and pods it keeps, and which Job a change concerns."""

from collections.abc import Callable, Collection, Hashable
from typing import NamedTuple

from jobcore.backend import ApiError, Backend
from jobcore.controller.kept_pods import KeptPods
from jobcore.controller.slow_starts import SlowStarts
from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.kind import JobKind
from jobcore.model.pod import Owner, Pod, controller_of, is_tracked
from jobcore.model.policy import Policy
from jobcore.model.resources import PODS
from jobcore.model.wire import Json
from jobcore.runtime.informer import Informer
from jobcore.runtime.listing import list_pages

# We release a pod that a ReplicaSet or another built-in workload has adopted. No other jobcore
# would, and the pod would keep our finalizer for ever.
_WORKLOAD_GROUPS = ("v1", "apps/v1")
_BY_OWNER, _BY_SELECTED_UID = "owner", "selected uid"
# A pod's key in _BY_OWNER is (_UNSETTLED or _SETTLED, its Job's UID) or (_OWNERLESS, namespace).
_UNSETTLED, _SETTLED, _OWNERLESS = "unsettled", "settled", "ownerless"


class JobKey(NamedTuple):
    """With no name and no UID, it stands for the pods of a namespace that belong to no Job."""

    namespace: str
    name: str = ""
    uid: str = ""

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name or '(orphaned pods)'}"


def key_of(job: Job) -> JobKey:
    return JobKey(job.namespace, job.name, job.uid)


class View:
    def __init__(
        self,
        backend: Backend,
        kind: JobKind,
        managers: Collection[str | None],
        namespaces: Collection[str],
        selector: str,
        policy: Policy,
        job_changed: Callable[[Job | None, Job | None], None],
        pods_changed: Callable[[JobKey, bool], None],  # And whether the change is routine.
    ) -> None:
        self._backend = backend
        self._kind = kind
        self._managers = managers
        self._policy = policy
        self._pods_changed = pods_changed
        self._kept = KeptPods()
        self.slow_starts = SlowStarts(backend, lambda pod: self._notify(pod, routine=False))
        self.on_pod_ended: Callable[[str], None] = lambda namespace: None
        self._group = f"{kind.resource.group}/"
        self.jobs: Informer[Job] = Informer(
            backend,
            kind.resource,
            namespaces=namespaces,
            label_selector=selector,
            parse=self._read_job,
            indexes={_BY_SELECTED_UID: _selected_uid},
            on_change=job_changed,
        )
        # Watch all pods: one that loses its labels must still lose our finalizer.
        self.pods: Informer[Pod] = Informer(
            backend,
            PODS,
            namespaces=namespaces,
            parse=self._read_pod,
            indexes={_BY_OWNER: self._owner_index_keys},
            on_change=self._pod_changed,
        )
        self.pods._list_only(self._keeps_pod)
        if not kind.is_custom:
            self.jobs._list_only(self._manages)

    def job(self, key: JobKey) -> Job | None:
        job = self.jobs.get(key.namespace, key.name)
        return job if job and job.uid == key.uid else None

    def pods_of(self, job: Job, uncached: list[Pod], *, all_failed: bool) -> tuple[list[Pod], int]:
        """The pods for a sync, and how many failed ones were left out so that it stays cheap."""
        pods = self.pods.by_index(_BY_OWNER, (_UNSETTLED, job.uid))
        left_out, keep = 0, job.policy.keep_failed_pods
        if all_failed or uncached or (keep is not None and job.kind.status_field):
            pods += self.pods.by_index(_BY_OWNER, (_SETTLED, job.uid))
        elif keep is not None:
            oldest, left_out = self._kept.past_limit(job.uid, keep, pods)
            pods += oldest
        pods += self.pods.by_index(_BY_OWNER, (_OWNERLESS, job.namespace))
        if uncached:
            cached = {pod.name for pod in pods}
            pods += [pod for pod in uncached if pod.name not in cached]
        return self.slow_starts.with_obstacles(pods), left_out

    def tracked_pods(self, key: JobKey) -> list[Pod]:
        """The pods under this key that we have yet to release."""
        group = (_UNSETTLED, key.uid) if key.uid else (_OWNERLESS, key.namespace)
        return [pod for pod in self.pods.by_index(_BY_OWNER, group) if pod.tracked]

    def keys_with_tracked_pods(self) -> list[JobKey]:
        return [*dict.fromkeys(self._key_over(pod) for pod in self.pods.values() if pod.tracked)]

    async def read_live(self, key: JobKey) -> Json | None:
        """The Job as the server has it now, whoever manages it."""
        try:
            obj = await self._backend.get(self._kind.resource, key.namespace, key.name)
        except ApiError as error:
            if error.code != 404:
                raise
            return None
        return obj if obj["metadata"]["uid"] == key.uid else None

    async def list_uncached(self, job: Job) -> list[Pod]:
        """The selected pods that the cache may not have kept: settled and ownerless ones."""
        pages = list_pages(
            self._backend, PODS, job.namespace, label_selector=str(job.spec.selector)
        )
        found = [Pod.from_json(obj) async for page in pages for obj in page["items"]]
        return [pod for pod in found if pod.owner is None or pod.settled]

    def _manages(self, obj: Json) -> bool:
        return self._kind.is_custom or obj["spec"].get("managedBy") in self._managers

    def _read_job(self, obj: Json) -> Job | None:
        if not self._manages(obj):
            return None
        meta = obj["metadata"]
        earlier = self.jobs.get(meta["namespace"], meta["name"])
        if earlier and earlier.uid == meta["uid"]:
            return earlier._reread(obj, self._policy)
        return Job.from_json(obj, kind=self._kind, policy=self._policy)

    def _read_pod(self, obj: Json) -> Pod | None:
        return Pod.from_json(obj) if self._keeps_pod(obj) else None

    def _keeps_pod(self, obj: Json) -> bool:
        """It reads only what `Narrowing.keeps` promises."""
        meta = obj["metadata"]
        if is_tracked(meta):
            owner = controller_of(meta)
            return (
                owner is None or self._is_our_kind(owner) or owner.api_version in _WORKLOAD_GROUPS
            )
        if obj["status"].get("phase") in ("Succeeded", "Failed") or "deletionTimestamp" in meta:
            self.on_pod_ended(meta["namespace"])
        return self._matters_untracked(obj)

    def _matters_untracked(self, obj: Json) -> bool:
        meta = obj["metadata"]
        owner = controller_of(meta)
        if owner is None:
            return bool(self._adopters(meta["namespace"], meta.get("labels") or {}))
        if obj["status"].get("phase") == "Succeeded" or not self._is_our_kind(owner):
            return False
        managed = self.job(JobKey(meta["namespace"], owner.name, owner.uid)) is not None
        # Also keep a pod that only looks like ours. Its Job may not be cached yet, and the watch
        # will not deliver the pod again.
        annotations = meta.get("annotations") or ()
        return managed or keys.ORDINAL in annotations or keys.DISMISSED in annotations

    def _is_our_kind(self, owner: Owner) -> bool:
        return owner.kind == self._kind.resource.kind and owner.api_version.startswith(self._group)

    def _key_over(self, pod: Pod) -> JobKey:
        if pod.owner and self._is_our_kind(pod.owner):
            return JobKey(pod.namespace, pod.owner.name, pod.owner.uid)
        return JobKey(pod.namespace)

    def _owner_index_keys(self, pod: Pod) -> list[Hashable]:
        if pod.owner is None or not self._is_our_kind(pod.owner):
            return [(_OWNERLESS, pod.namespace)]
        return [(_SETTLED if pod.settled else _UNSETTLED, pod.owner.uid)]

    def _adopters(self, namespace: str, labels: Json) -> list[Job]:
        jobs = self.jobs.by_index(_BY_SELECTED_UID, (namespace, None))
        if uid := labels.get(keys.CONTROLLER_UID):
            jobs += self.jobs.by_index(_BY_SELECTED_UID, (namespace, uid))
        return [
            job
            for job in jobs
            if job.spec.selector.matches(labels)
            and not (job.deleting or job.unreadable or job.status.outcome)
        ]

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        self._kept.replace(old, new)
        self.slow_starts.replace(old, new)
        if old and (new is None or new.owner != old.owner):
            self._notify(old, routine=new is None and old.phase == "Succeeded")
        if new:
            self._notify(new, routine=_runs_on(old, new))

    def _notify(self, pod: Pod, *, routine: bool) -> None:
        if (key := self._key_over(pod)).uid:
            self._pods_changed(key, routine)
            return
        for job in self._adopters(pod.namespace, dict(pod.labels)):
            self._pods_changed(key_of(job), False)
        if pod.tracked:
            self._pods_changed(key, False)


def _runs_on(old: Pod | None, new: Pod) -> bool:
    """Whether the pod has only appeared or started, with no sign of trouble."""
    healthy = new.live and not (new.obstacle or new.restarts)
    return healthy and (old is None or (old.owner, old.labels) == (new.owner, new.labels))


def _selected_uid(job: Job) -> list[Hashable]:
    """Finds an ownerless pod's Job without trying every selector. A manual selector gives None."""
    return [(job.namespace, job.spec.selector.labels.get(keys.CONTROLLER_UID))]
