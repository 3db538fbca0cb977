"""jobcore.dev/ttl-after-success and ttl-after-failure: a finished Job is deleted, with its pods.

So is a custom resource after spec.ttlSecondsAfterFinished. For a Job, the cluster does that itself.
"""

from jobcore.sync.actions import DeleteJob
from jobcore.sync.facts import Observed
from jobcore.sync.plan import Plan


def delete_when_expired(facts: Observed, plan: Plan) -> None:
    job, policy, outcome = facts.job, facts.policy, facts.job.status.outcome
    by_outcome = policy.ttl_after_success if outcome == "Complete" else policy.ttl_after_failure
    by_spec = job.spec.ttl_after_finished if job.kind.is_custom else None
    ttls = [ttl for ttl in (by_outcome, by_spec) if ttl is not None]
    ending = job.status.condition(outcome or "")
    if not (ttls and ending and ending.changed_at):
        return
    if (expiry := ending.changed_at + min(ttls)) <= facts.now:
        plan.add([DeleteJob(job)])
    else:
        plan.wake_at(expiry)
