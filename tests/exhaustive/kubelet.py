"""What a node makes of a pod."""

from tests.exhaustive.documents import document, merged
from tests.exhaustive.server import stored_or_gone, timestamp
from tests.simulation.objects import (
    annotation,
    avoided_nodes,
    has_finished,
    is_deleting,
    is_stopped,
)

ON_DEAD_NODE = "example.com/on-dead-node"
_NODES = ("node-1", "node-2")
_EXITS = {
    "succeeds": (0, "Completed"),
    "fails": (1, "Error"),
    "exits with 42": (42, "Error"),
    "runs out of memory": (137, "OOMKilled"),
    "is terminated": (143, "Error"),
}


def admitted(manifest, uid, now, *, running):
    """Binding and starting are no steps of their own, unless a case is about Pending pods."""
    node = min(_NODES, key=lambda each: each in avoided_nodes(manifest))
    added = {
        "metadata": {"uid": uid, "creationTimestamp": timestamp(now)},
        "spec": {"nodeName": node, "terminationGracePeriodSeconds": 10},
        "status": _running() if running else {"phase": "Pending"},
    }
    return document(merged(manifest, added))


def possible_changes(pod, failures):
    """What can happen to it next. `failures` are the ways in which it may still fail by itself."""
    if has_finished(pod.json) or annotation(pod.json, ON_DEAD_NODE):
        return ()
    started = pod.json["status"]["phase"] == "Running"
    if is_stopped(pod.json):
        return ("is terminated",)
    if is_deleting(pod.json):
        return ("is terminated", "succeeds") if started else ("is terminated",)
    return ("succeeds", *failures) if started else ("starts",)


def after(pod, change, now):
    if change == "starts":
        return document({**pod.json, "status": _running()})
    code, reason = _EXITS[change]
    state = {"terminated": {"exitCode": code, "reason": reason, "finishedAt": timestamp(now)}}
    status = {
        "phase": "Failed" if code else "Succeeded",
        "containerStatuses": [{"name": "main", "state": state, "restartCount": 0}],
    }
    return stored_or_gone({**pod.json, "status": status})


def _running():
    return {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
