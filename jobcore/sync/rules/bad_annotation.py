"""A bad annotation holds a Job: it gets no new pod until its owner has corrected the annotation.

Everything else goes on, so deadlines, suspending and limits still end its pods. The Job's policy
already has a value that destroys nothing for each setting that is in doubt.
"""

from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.pod import Cause, Pod
from jobcore.sync.draft import Draft
from jobcore.sync.pods import PodStage
from jobcore.sync.rules import completed_indexes, failure_rules, oom_memory, pod_failure_policy


def fault(job: Job) -> Cause | None:
    return job.bad_annotations or failure_rules.fault(job) or completed_indexes.fault(job)


def postpones_any_count(draft: Draft) -> bool:
    ended = draft.pods[PodStage.ENDED] if draft.job.bad_settings else ()
    return any(postpones_count(draft, pod) for pod in ended)


def postpones_count(draft: Draft, pod: Pod) -> bool:
    """A count cannot be taken back, so a failure waits while a setting that weighs it is bad."""
    if not draft.job.bad_settings or pod.phase == "Succeeded" or draft.job.status.verdict:
        return False
    bad = {key.removeprefix(keys.PREFIX) for key in draft.job.bad_settings}
    if "failure-rules" in bad and not pod_failure_policy.match_in_spec(draft, pod):
        return True
    action = pod_failure_policy.match(draft, pod).action
    if action == "Ignore" and "max-ignored-failures" in bad:
        return True
    may_grow = action != "FailJob" and bool(oom_memory.killed_containers(pod))
    return may_grow and not bad.isdisjoint(("oom-memory-factor", "oom-memory-max"))
