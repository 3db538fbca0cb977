"""What must hold after each status write. The write's version pins the spec that it rests on."""

from tests.simulation.objects import (
    backoff_limit,
    check_verdict_is_final,
    condition,
    has_finished,
    indexes,
    is_tracked,
    require,
    seconds,
    uncounted,
)

_RESULTS = ("succeeded", "failed")


def check_status(job, old, now, sharp):
    check_verdict_is_final(old, job.obj, "final")
    for result in _RESULTS:
        _check_counts(job, old, result, now, sharp)
    if job.indexed:
        _check_indexes(job, old)
    if job.has("FailureTarget"):
        for pod in job.pods:
            pod.ignored_casualty |= job.settings.action_on(job.spec, pod.obj) == "Ignore"
    for kind in ("SuccessCriteriaMet", "FailureTarget"):
        if job.has(kind) and not condition(old, kind):
            reason = job.has(kind)["reason"]
            require(_is_justified(job, reason, now), "right verdict", f"{reason} does not hold")
    if not (job.verdict or job.ending):
        _check_no_verdict_is_due(job)
    if job.finished:
        _check_finish(job, now, sharp)


def _check_counts(job, old, result, now, sharp):
    pods = {pod.uid: pod for pod in job.pods}
    for uid in uncounted(job.obj, result):
        if uid in uncounted(old, result):
            continue
        require(uid in pods, "counted once", f"{uid} is no pod of this Job")
        pod = pods[uid]
        # Without the ledger, nothing tells a stale copy of a counted pod from an uncounted one.
        excused = not sharp and pod.drops_when_recorded < job.drops
        require(not pod.recorded or excused, "counted once", f"{pod.name} was recorded again")
        counted_before = pod.revenant and pod.era == job.era
        require(not counted_before, "counted once", f"a second run of {pod.name} was recorded")
        # A Job that fails may race a scale-down for a live pod.
        in_play = not pod.dismissed or (result == "failed" and job.has("FailureTarget"))
        require(in_play, "counted once", f"{pod.name} was dismissed, yet recorded")
        true = pod.succeeded_at is not None if result == "succeeded" else _has_failed(job, pod, now)
        require(true, "true result", f"{pod.name} was recorded as {result}")
        pod.recorded, pod.drops_when_recorded = result, job.drops
        job.records[result].append(pod)
    recorded = len(job.records[result])
    if job.indexed and result == "succeeded":
        recorded = len(job.completed)
        if job.spec["completions"] != job.spec["parallelism"]:  # The server refuses a fall.
            recorded = max(recorded, old.get("status", {}).get("succeeded", 0))
    stated = job.total(result)
    require(stated == recorded, "counted once", f"{result} is {stated}, with {recorded} recorded")


def _has_failed(job, pod, now):
    if pod.actions - {"Ignore"}:
        return True
    if not job.has("FailureTarget") or job.spoiled_at is not None:
        return False
    if job.settings.on_failure != "Finish" or job.spec.get("suspend"):
        return True
    in_place = job.spec["template"]["spec"]["restartPolicy"] == "OnFailure"
    return now >= job.deadline() or (in_place and pod.restarts > 0)


def _check_indexes(job, old):
    before = old.get("status", {})
    was_completed, was_failed = map(indexes, map(before.get, ("completedIndexes", "failedIndexes")))
    lost = (was_completed - job.completed) | (was_failed - job.failed_indexes)
    lost = {index for index in lost if index < job.spec["completions"]}
    require(not lost, "none missed", f"the results of indexes {lost} were lost")
    require(not job.completed & job.failed_indexes, "counted once", "an index has two results")
    for index in job.completed - was_completed:
        true = any(pod.index == index and pod.succeeded_at is not None for pod in job.pods)
        require(true, "true result", f"index {index} has no succeeded pod")
    if job.per_index is None:
        return
    for index in range(job.spec["completions"]):
        pods = [pod for pod in job.pods if pod.index == index]
        if index in job.failed_indexes - was_failed:
            failures = [pod for pod in pods if pod.actions - {"Ignore"}]
            fatal = any("FailIndex" in pod.actions for pod in failures)
            inherited = any(pod.adopted for pod in pods)  # Its annotations carry older failures.
            true = fatal or inherited or len(failures) > job.per_index
            require(true, "true result", f"index {index} failed after {len(failures)} failures")
        elif index not in job.completed | job.failed_indexes and not (job.verdict or job.era):
            failures = [pod for pod in pods if pod.recorded == "failed"]
            within = len(failures) <= job.per_index
            require(within, "none missed", f"index {index} goes on after {len(failures)} failures")


def _is_justified(job, reason, now):
    spec = job.spec
    match reason:
        case "CompletionsReached":
            return job.total("succeeded") >= spec.get("completions", 1)
        case "SuccessPolicy":
            return _meets_success_policy(job)
        case "PodFailurePolicy":
            return any("FailJob" in pod.actions for pod in job.pods)
        case "BackoffLimitExceeded":
            failures = sum(bool(pod.actions) for pod in job.records["failed"])
            in_place = spec["template"]["spec"]["restartPolicy"] == "OnFailure"
            restarts = sum(pod.restarts for pod in job.pods) if in_place else 0
            return failures > backoff_limit(spec) or restarts >= max(1, backoff_limit(spec))
        case "DeadlineExceeded":
            return now >= job.deadline()
        case "MaxFailedIndexesExceeded":
            return len(job.failed_indexes) > spec["maxFailedIndexes"]
        case "FailedIndexes":
            done = len(job.completed | job.failed_indexes) == spec["completions"]
            return done and bool(job.failed_indexes)
    return False


def _check_no_verdict_is_due(job):
    spec = job.spec
    due = {
        "backoffLimit": job.total("failed") > backoff_limit(spec),
        "completions": job.total("succeeded") >= spec.get("completions", float("inf")),
        "successPolicy": _meets_success_policy(job),
        "maxFailedIndexes": len(job.failed_indexes) > spec.get("maxFailedIndexes", float("inf")),
        "FailJob": any(pod.recorded == "failed" and pod.actions == {"FailJob"} for pod in job.pods),
    }
    overlooked = [name for name, holds in due.items() if holds]
    require(not overlooked, "right verdict", f"the Job goes on despite its {overlooked}")


def _meets_success_policy(job):
    for rule in job.spec.get("successPolicy", {}).get("rules", ()):
        wanted = indexes(rule.get("succeededIndexes")) or set(range(job.spec["completions"]))
        if len(wanted & job.completed) >= rule.get("succeededCount", len(wanted)):
            return True
    return False


def _check_finish(job, now, sharp):
    status = job.status
    busy = status.get("active") or status.get("terminating")
    busy = busy or any(uncounted(job.obj, result) for result in _RESULTS)
    require(not busy, "final", "the Job finished with pods outstanding")
    require(not job.has("jobcore.dev/Waiting"), "final", "a finished Job is Waiting")
    if job.has("Complete"):
        timely = seconds(status["completionTime"]) <= now
        require(timely, "final", "completionTime is in the future")
    for pod in job.pods:
        if sharp and pod.present and pod.joined_at < now:
            over = has_finished(pod.obj) and not is_tracked(pod.obj)
            require(over, "none missed", f"the Job finished before {pod.name} was settled")
