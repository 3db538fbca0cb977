"""A custom resource can be given an invalid spec while it runs, since no server checks it.

Nothing can be counted until that is corrected. Its pods must still not outlast a deadline, a
cancellation or a suspension.
"""

from jobcore.job import INVALID_SPEC
from jobcore.model.pod import Cause
from jobcore.sync.actions import DeletePod, DismissPod, stop_or_delete
from jobcore.sync.draft import Draft
from jobcore.sync.rules import active_deadline, cancel


def end_pods(draft: Draft, fault: Cause) -> None:
    if fault.reason != INVALID_SPEC:
        return  # We cannot read its status or its ledger, so it is not ours to touch.
    draft.add(
        DeletePod(pod) for pod in draft.pods.terminating if pod.dismissed and not pod.deleting
    )
    if not (live := [pod for pod in draft.pods.own if pod.live]):
        return
    active_deadline.wake_when_due(draft)
    if cancel.is_cancelled(draft):
        cancel.stop_pods(draft, live)
    elif active_deadline.has_passed(draft):
        reason = "the Job was past its deadline"
        draft.add(stop_or_delete(pod, reason, draft.now, "JobFailed") for pod in live)
    elif draft.spec.suspend:
        draft.add(map(DismissPod, live))
