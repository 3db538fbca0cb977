"""A custom resource can be given an invalid spec while it runs, since no server checks it.

Nothing can be counted until that is corrected. Its pods must still not outlast a deadline, a
cancellation or a suspension.
"""

from jobcore.job import INVALID_SPEC
from jobcore.model.pod import Cause
from jobcore.sync.actions import DeletePod, DismissPod, stop_or_delete
from jobcore.sync.facts import Observed
from jobcore.sync.plan import Plan
from jobcore.sync.rules import active_deadline, cancel


def changed_completion_mode(facts: Observed) -> Cause | None:
    """No server stops this change to a custom resource, and it would void the Job's counts."""
    job, indexed = facts.job, facts.spec.indexed
    if not job.kind.is_custom or job.status.outcome:
        return None
    of_other_mode = (
        job.ledger.used if indexed else job.ledger.indexes or job.status.completed_indexes
    )
    named_by_us = (pod for pod in facts.pods.own if pod.ordinal is not None)
    if of_other_mode or any((pod.index is None) == indexed for pod in named_by_us):
        return Cause(INVALID_SPEC, "spec.completionMode cannot change once there are pods")
    return None


def end_pods(facts: Observed, plan: Plan, fault: Cause) -> None:
    if fault.reason != INVALID_SPEC:
        return  # We cannot read its status or its ledger, so it is not ours to touch.
    plan.add(DeletePod(pod) for pod in facts.pods.terminating if pod.dismissed and not pod.deleting)
    if not (live := [pod for pod in facts.pods.own if pod.live]):
        return
    active_deadline.wake_when_due(facts, plan)
    if cancel.is_cancelled(facts):
        cancel.stop_pods(facts, plan, live)
    elif active_deadline.has_passed(facts):
        reason = "the Job was past its deadline"
        plan.add(stop_or_delete(pod, reason, facts.now, "JobFailed") for pod in live)
    elif facts.spec.suspend:
        plan.add(map(DismissPod, live))
