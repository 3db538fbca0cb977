"""The promises that hold whenever a controller with a fresh view has nothing more to write."""

from tests.exhaustive.documents import remembered
from tests.exhaustive.events import outside_events
from tests.exhaustive.judge import NO_RUNAWAY, NOTHING_FORGOTTEN, PROMPT_STATUS
from tests.simulation.objects import (
    condition,
    deadline,
    has_finished,
    is_finished_job,
    is_live,
    is_tracked,
    require,
    status_indexes,
    total,
)


@remembered
def check_at_rest(cluster, will_wake):
    pods = [pod.json for pod in cluster.pods]
    if cluster.job is None:
        require(not any(map(is_tracked, pods)), NOTHING_FORGOTTEN, "a deleted Job's pod is held")
        return
    job, settings = cluster.job.json, cluster.case.settings
    held = [pod["metadata"]["name"] for pod in pods if has_finished(pod) and is_tracked(pod)]
    require(not held, PROMPT_STATUS, f"{held} have finished and are still held")
    pods = [pod for pod in pods if pod["metadata"].get("labels")]
    live = [pod for pod in pods if is_live(pod)]
    if is_finished_job(job):
        require(not live, NO_RUNAWAY, "a pod outlives its Job")
        expires = settings.expiry(job) is not None
        require(will_wake or not expires, PROMPT_STATUS, "the Job will never expire")
        return
    leaving = [pod for pod in pods if not (is_live(pod) or has_finished(pod))]
    for gauge, true in (("active", live), ("terminating", leaving)):
        stated = job["status"].get(gauge, 0)
        require(stated == len(true), PROMPT_STATUS, f"{gauge} is {stated}, not {len(true)}")
    moves = will_wake or outside_events(cluster)[0] or job["spec"].get("suspend")
    unending = leaving and settings.terminating_timeout is None
    require(moves or unending, PROMPT_STATUS, "nothing more will happen, and the Job goes on")
    if not (condition(job, "SuccessCriteriaMet") or condition(job, "FailureTarget")):
        require(cluster.now < deadline(job), PROMPT_STATUS, "the deadline has passed unnoticed")
        slots_held = len(leaving) if settings.awaits_final_phase(job["spec"]) else 0
        _check_width(job, len(live), slots_held, will_wake)


def _check_width(job, live, slots_held, will_wake):
    spec, succeeded = job["spec"], total(job, "succeeded")
    if spec.get("suspend"):
        wanted = 0
    elif "completions" in spec:
        left = spec["completions"] - succeeded - len(status_indexes(job, "failedIndexes"))
        wanted = min(spec["parallelism"], left)
    else:
        wanted = live if succeeded else spec["parallelism"]
    require(live <= wanted, NO_RUNAWAY, f"{live} pods run where {wanted} are wanted")
    if live + slots_held < wanted:
        explained = will_wake and condition(job, "jobcore.dev/Waiting")
        require(explained, PROMPT_STATUS, f"{live} of {wanted} pods run, and no reason is given")
