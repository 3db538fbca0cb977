"""As much of an API server as a Job's requests need, as pure functions of one stored object.

Nothing is validated here: the simulation's API server does that.
"""

from datetime import UTC, datetime

from tests.exhaustive.documents import document, merged
from tests.simulation.objects import has_finished, is_deleting

GRACE_SECONDS = 10
_REMOVE_FINALIZERS = "$deleteFromPrimitiveList/finalizers"


def timestamp(now):
    return datetime.fromtimestamp(now, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def refusal(request, stored):
    """The HTTP status with which the request is refused, if it is."""
    if request.verb == "create":
        return 409 if stored else None
    if stored is None:
        return 404
    wanted = request.body.get("preconditions") or request.body.get("metadata") or {}
    actual = {"uid": stored.json["metadata"]["uid"], "resourceVersion": stored.version}
    return 409 if any(wanted.get(key, value) != value for key, value in actual.items()) else None


def with_status(job, body):
    """A Job's status subresource stores annotations too. A custom resource's does not."""
    meta = job.json["metadata"]
    if job.json["kind"] == "Job":
        meta = {**meta, "annotations": body["metadata"].get("annotations", {})}
    return document({**job.json, "metadata": meta, "status": body["status"]})


def patched(pod, body):
    changes = {key: value for key, value in body["metadata"].items() if key != "resourceVersion"}
    if removed := changes.pop(_REMOVE_FINALIZERS, ()):
        held = pod.json["metadata"].get("finalizers", ())
        changes["finalizers"] = [each for each in held if each not in removed] or None
    if any("$patch" in each for each in changes.get("ownerReferences", ())):
        changes["ownerReferences"] = None
    return stored_or_gone(merged(pod.json, {**body, "metadata": changes}))


def deleted(pod, now, grace=None):
    meta = pod.json["metadata"]
    grace = 0 if has_finished(pod.json) else GRACE_SECONDS if grace is None else grace
    if is_deleting(pod.json) and grace >= meta["deletionGracePeriodSeconds"]:
        return stored_or_gone(pod.json)
    marks = {"deletionTimestamp": timestamp(now + grace), "deletionGracePeriodSeconds": grace}
    return stored_or_gone(merged(pod.json, {"metadata": marks}))


def stored_or_gone(pod):
    """None for a deleted pod that neither a finalizer nor its kubelet holds back any more."""
    meta = pod["metadata"]
    ended = has_finished(pod) or meta.get("deletionGracePeriodSeconds") == 0
    return None if is_deleting(pod) and ended and not meta.get("finalizers") else document(pod)
