"""The API request behind each action, with the preconditions that make it safe."""

from typing import Literal, assert_never
from urllib.parse import quote

from attrs import frozen

from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.pod import Pod
from jobcore.model.resources import PODS, Resource
from jobcore.model.wire import Json, format_time
from jobcore.sync.actions import (
    AdoptPod,
    CreatePod,
    DeleteJob,
    DeletePod,
    DismissPod,
    DisownPod,
    ReleasePod,
    StopPod,
    Write,
    WriteStatus,
)
from jobcore.sync.ledger import overflow

_METHODS = {"create": "POST", "patch": "PATCH", "update_status": "PUT", "delete": "DELETE"}


@frozen(slots=False)
class Request:
    """`verb` names the Backend method. `method`, `path` and `content_type` suit any HTTP client.

    Patches are strategic merge patches, and a delete's body is its DeleteOptions.
    """

    verb: Literal["create", "patch", "update_status", "delete"]
    resource: Resource
    namespace: str
    name: str
    body: Json

    @property
    def method(self) -> str:
        return _METHODS[self.verb]

    @property
    def content_type(self) -> str:
        return "application/" + ("strategic-merge-patch+json" if self.verb == "patch" else "json")

    @property
    def path(self) -> str:
        root = f"/{'apis' if self.resource.group else 'api'}/{self.resource.api_version}"
        path = f"{root}/namespaces/{quote(self.namespace, safe='')}/{self.resource.plural}"
        if self.verb != "create":
            path += f"/{quote(self.name, safe='')}"
        return f"{path}/status" if self.verb == "update_status" else path


def to_request(action: Write) -> Request:
    """Every action but RecordEvent and WakeAfter is one request.

    A write that ends a pod, or decides whose it is, holds only for the version of the pod that was
    seen: a stale cache must not destroy a pod that has finished since.
    """
    match action:
        case CreatePod():
            namespace = action.manifest["metadata"]["namespace"]
            return Request("create", PODS, namespace, action.name, action.manifest)
        case ReleasePod():
            # Until a pod is deleted another Job may adopt it, and the finalizer is then that Job's.
            return _patch(action.pod, _untracked(), as_seen=not action.pod.deleting)
        case WriteStatus(job, status, ledger):
            body = job.kind.write_status(job.source, status, overflow.text_to_store(job, ledger))
            return Request("update_status", job.kind.resource, job.namespace, job.name, body)
        case DeletePod(pod, force):
            return _delete(PODS, pod, gracePeriodSeconds=0) if force else _delete(PODS, pod)
        case DismissPod(pod):
            return _patch(pod, _untracked({keys.DISMISSED: "true"}), as_seen=True)
        case StopPod(pod, reason, at, stopped_for):
            marks = {keys.STOP_REASON: reason, keys.STOPPED_AT: format_time(at)}
            marks |= {keys.STOPPED_FOR: stopped_for} if stopped_for else {}
            return _patch(
                pod, {"annotations": marks}, as_seen=True, spec={"activeDeadlineSeconds": 1}
            )
        case AdoptPod(pod, job):
            tracked = {"finalizers": [keys.FINALIZER], "annotations": {keys.TRACKED: "true"}}
            return _patch(pod, {**tracked, "ownerReferences": [job.owner_reference]}, as_seen=True)
        case DisownPod(pod, job):
            ownerless = {"ownerReferences": [{"$patch": "delete", "uid": job.uid}]}
            return _patch(pod, _untracked() | ownerless, as_seen=not pod.deleting)
        case DeleteJob(job):
            return _delete(job.kind.resource, job, propagationPolicy="Background")
        case _:
            assert_never(action)


def _untracked(marks: Json | None = None) -> Json:
    return {
        "$deleteFromPrimitiveList/finalizers": [keys.FINALIZER],
        "annotations": {keys.TRACKED: None, **(marks or {})},
    }


def _patch(pod: Pod, metadata: Json, *, as_seen: bool, **rest: Json) -> Request:
    version = {"resourceVersion": pod.resource_version} if as_seen else {}
    body = {"metadata": {"uid": pod.uid, **version, **metadata}, **rest}
    return Request("patch", PODS, pod.namespace, pod.name, body)


def _delete(resource: Resource, seen: Pod | Job, **options: object) -> Request:
    preconditions = {"uid": seen.uid, "resourceVersion": seen.resource_version}
    body = {"preconditions": preconditions, **options}
    return Request("delete", resource, seen.namespace, seen.name, body)
