"""A bad annotation holds a Job: it gets no new pod until its owner has corrected the annotation.

Everything else goes on, so deadlines, suspending and limits still end its pods. The Job's policy
already has a value that destroys nothing for each setting that is in doubt.
"""

from jobcore.job import Job
from jobcore.model.pod import Cause, Pod
from jobcore.model.policy import SETTINGS
from jobcore.model.settings import Weighs
from jobcore.sync.facts import Observed
from jobcore.sync.rules import completed_indexes, failure_rules, pod_failure_policy


def fault(job: Job) -> Cause | None:
    return job.bad_annotations or failure_rules.fault(job) or completed_indexes.fault(job)


def postpones_any_count(facts: Observed) -> bool:
    ended = facts.pods.ended if facts.job.bad_settings else ()
    return any(postpones_count(facts, pod) for pod in ended)


def postpones_count(facts: Observed, pod: Pod) -> bool:
    """A count cannot be taken back, so a failure waits while a setting that weighs it is bad."""
    if not facts.job.bad_settings or pod.phase == "Succeeded" or facts.job.status.verdict:
        return False
    in_doubt = {SETTINGS[key].weighs for key in facts.job.bad_settings if key in SETTINGS}
    if Weighs.FAILURES in in_doubt and not pod_failure_policy.match_in_spec(facts, pod):
        return True
    action = pod_failure_policy.match(facts, pod).action
    if Weighs.IGNORED_FAILURES in in_doubt and action == "Ignore":
        return True
    return Weighs.OOM_KILLS in in_doubt and bool(pod.oom_killed) and action != "FailJob"
