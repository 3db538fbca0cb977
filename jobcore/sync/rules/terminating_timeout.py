"""jobcore.dev/terminating-timeout: giving up on a pod whose node never reports its end.

So long after its grace period, such a pod is *lost*. It is counted like any pod that has failed,
and once released it is deleted by force. With no timeout, the Job can only say what it waits for.
"""

import math

from jobcore.model.ledger import Ledger, count_in
from jobcore.model.pod import Cause, Pod
from jobcore.model.values import evolve
from jobcore.model.wire import format_time
from jobcore.sync.actions import DeletePod, RecordEvent
from jobcore.sync.draft import Draft
from jobcore.sync.rules import pending_timeout

REASON = "Lost"
_NAMED_AFTER = 30
_NOTE, _NOTED_UNTIL = "lost", "lostUntil"


def is_lost(draft: Draft, pod: Pod) -> bool:
    return _lost_at(draft, pod) <= draft.now


def watch_pods(draft: Draft) -> None:
    pods = draft.pods
    if draft.policy.terminating_timeout is None:
        return
    # Somebody else's finalizer may keep a pod in sight, though there is no more that we can do.
    pods.terminating = [pod for pod in pods.terminating if pod.tracked or not pod.force_deleted]
    for pod in pods.terminating:
        if not is_lost(draft, pod):
            draft.wake_at(_lost_at(draft, pod))


def note_lost_pods(draft: Draft) -> None:
    """For `jobcore status`, which cannot read the reason from a pod that we have deleted.

    A pod may have been counted as failed long before it is lost. So the time of the latest loss,
    and not the pod's name, is what keeps it from being noted twice.
    """
    if draft.policy.terminating_timeout is None:
        return
    notes = draft.ledger.notes
    failed = (pod for pod in draft.pods.terminating if not pod.dismissed)
    pods = (pod for pod in failed if pending_timeout.REASON not in pod.reasons)
    times = (int(_lost_at(draft, pod)) for pod in pods if is_lost(draft, pod))
    if new := [time for time in times if time > count_in(notes, _NOTED_UNTIL)]:
        noted = {_NOTE: count(draft.ledger) + len(new), _NOTED_UNTIL: max(new)}
        draft.ledger = evolve(draft.ledger, notes={**notes, **noted})


def count(ledger: Ledger) -> int:
    return count_in(ledger.notes, _NOTE)


def delete_lost_pods(draft: Draft) -> None:
    if draft.policy.terminating_timeout is None:
        return
    if count(draft.ledger_to_keep(draft.ledger)) > count(draft.job.ledger):
        return  # Until the loss is stored, the pod is the only record of it.
    left = (pod for pod in draft.pods.terminating if not (pod.tracked or pod.force_deleted))
    lost = [pod for pod in left if is_lost(draft, pod)]
    draft.add(DeletePod(pod, force=True) for pod in lost)
    draft.add(RecordEvent("Warning", "PodLost", _given_up(pod)) for pod in lost)


def name_stuck_pod(draft: Draft, holds_up_job: bool) -> None:
    if not (holds_up_job and draft.pods.terminating and draft.job.explains):
        return
    waited_for = (pod for pod in draft.pods.terminating if pod.node and not is_lost(draft, pod))
    ends = [(pod.grace_ends_at, pod.name, pod.node) for pod in waited_for if pod.grace_ends_at]
    if not ends:
        return
    end, name, node = min(ends)
    if draft.now < end + _NAMED_AFTER:
        draft.wake_at(end + _NAMED_AFTER)
        return
    message = f"Pod {name} should have ended by {format_time(end)}, but node {node} has not said so"
    draft.blocked_by = draft.blocked_by or Cause("PodNotTerminating", message)


def _given_up(pod: Pod) -> str:
    return f"Gave up on pod {pod.name}, which may still be running on node {pod.node}"


def _lost_at(draft: Draft, pod: Pod) -> float:
    timeout = draft.policy.terminating_timeout
    if timeout is None or pod.finished or pod.grace_ends_at is None:
        return math.inf
    return pod.grace_ends_at + timeout
