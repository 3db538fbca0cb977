"""spec.ttlSecondsAfterFinished, for a custom resource. The cluster itself does this for a Job."""

from jobcore.sync.actions import DeleteJob
from jobcore.sync.draft import Draft


def delete_when_expired(draft: Draft) -> None:
    job, ttl = draft.job, draft.spec.ttl_after_finished
    ending = job.status.condition(job.status.outcome or "")
    if ttl is None or not (job.kind.is_custom and ending and ending.changed_at):
        return
    if ending.changed_at + ttl <= draft.now:
        draft.actions.append(DeleteJob(job))
    else:
        draft.wake_at(ending.changed_at + ttl)
