"""What must hold after each status write. The write's version pins the spec that it rests on."""

from tests.simulation import recovery_rules
from tests.simulation.objects import (
    backoff_limit,
    check_verdict_is_final,
    condition,
    has_finished,
    indexes,
    is_tracked,
    require,
    seconds,
    total,
    uncounted,
    version_of,
)

_RESULTS = ("succeeded", "failed")


def check_status(job, old, now, sharp):
    check_verdict_is_final(old, job.obj, "final")
    for result in _RESULTS:
        _check_counts(job, old, result, now, sharp)
    if job.indexed:
        _check_indexes(job, old)
    for pod in job.pods:
        if pod.succeeded_at and job.has_result_of(pod):
            pod.success_counted_at = pod.success_counted_at or now
    if job.has("FailureTarget"):
        for pod in job.pods:
            pod.ignored_casualty |= "Ignore" in pod.present_actions(job)
            pod.ignored_casualty |= pod.ever_ignorable and not sharp
    for kind in ("SuccessCriteriaMet", "FailureTarget"):
        if job.has(kind) and not condition(old, kind):
            reason = job.has(kind)["reason"]
            require(_is_justified(job, reason, now), "right verdict", f"{reason} does not hold")
    if not (job.verdict or job.ending):
        _check_no_verdict_is_due(job)
    recovery_rules.check_status(job)
    if job.finished:
        _check_finish(job, now, sharp)


def _newly_recorded(job, old, result, now):
    pods = {pod.uid: pod for pod in job.pods}
    uids = [uid for uid in uncounted(job.obj, result) if uid not in uncounted(old, result)]
    require(pods.keys() >= set(uids), "counted once", f"not all of {uids} are pods of this Job")
    if not job.finished or (job.indexed and result == "succeeded"):
        return [pods[uid] for uid in uids]
    # Nothing is counted after a Job's last write, so that one need not name the pods that it adds.
    held = [pod for pod in job.pods if not pod.recorded or pod.drops_when_recorded < job.drops]
    held = [pod for pod in held if _has_result(job, pod, result, now)]
    held.sort(key=lambda pod: _doubts_about(job, pod, result))
    return held[: max(0, job.total(result) - total(old, result))]


def _doubts_about(job, pod, result):
    """Sorts first the pods that the controller had best reason to count."""
    barred = pod.dismissed, pod.revenant and pod.era == job.era, bool(pod.recorded)
    unclear = len(pod.actions) + (pod.succeeded_at is not None) != 1 or "Ignore" in pod.actions
    flipped_away = pod.flipped and pod.obj["status"]["phase"].lower() != result
    let_go = not (pod.present and is_tracked(pod.obj))
    return *barred, let_go, flipped_away, _needs_no_count(job, pod), unclear


def _has_result(job, pod, result, now):
    return pod.succeeded_at is not None if result == "succeeded" else _has_failed(job, pod, now)


def _check_counts(job, old, result, now, sharp):
    for pod in _newly_recorded(job, old, result, now):
        # Without the ledger, nothing tells a stale copy of a counted pod from an uncounted one.
        forgotten = not sharp and pod.drops_when_recorded < job.drops
        job.require(
            not pod.recorded,
            "counted once",
            f"{pod.name} was recorded again",
            unless={"count again: ledger lost, and view stale": forgotten},
        )
        counted_before = pod.revenant and pod.era == job.era
        require(not counted_before, "counted once", f"a second run of {pod.name} was recorded")
        # A Job that fails may race a scale-down for a live pod.
        in_play = not pod.dismissed or (result == "failed" and job.has("FailureTarget"))
        require(in_play, "counted once", f"{pod.name} was dismissed, yet recorded")
        true = _has_result(job, pod, result, now)
        require(true, "true result", f"{pod.name} was recorded as {result}")
        pod.recorded, pod.drops_when_recorded = result, job.drops
        pod.recorded_in = min(pod.recorded_in, version_of(job.obj))
        job.records[result].append(pod)
    recorded = len(job.records[result])
    if job.indexed and result == "succeeded":
        recorded = len(job.completed)
        if job.spec["completions"] != job.spec["parallelism"]:  # The server refuses a fall.
            recorded = max(recorded, old.get("status", {}).get("succeeded", 0))
    stated = job.total(result)
    require(stated == recorded, "counted once", f"{result} is {stated}, with {recorded} recorded")


def _may_count(job, pod):
    """Whether some version of it is a failure that the Job need not ignore."""
    if pod.actions != {"Ignore"}:
        return bool(pod.actions)
    most = job.settings.max_ignored_failures
    return most is not None and sum("Ignore" in each.actions for each in job.pods) > most


def _has_failed(job, pod, now):
    if _may_count(job, pod):
        return True
    if not job.has("FailureTarget"):
        return False
    if job.on_failure != "Finish" or job.spec.get("suspend"):
        return True
    in_place = job.spec["template"]["spec"]["restartPolicy"] == "OnFailure"
    return now + job.slack >= job.deadline() or (in_place and pod.restarts > 0)


def _check_indexes(job, old):
    before = old.get("status", {})
    was_completed, was_failed = map(indexes, map(before.get, ("completedIndexes", "failedIndexes")))
    lost = (was_completed - job.completed) | (was_failed - job.failed_indexes)
    lost = {index for index in lost if index < job.spec["completions"]}
    require(not lost, "none missed", f"the results of indexes {lost} were lost")
    require(not job.completed & job.failed_indexes, "counted once", "an index has two results")
    for index in job.completed - was_completed - indexes(job.settings.completed_indexes):
        true = any(pod.index == index and pod.succeeded_at is not None for pod in job.pods)
        require(true, "true result", f"index {index} has no succeeded pod")
    if job.per_index is None:
        return
    # Whatever becomes of the ledger, status.failed bounds an unedited Job's failures.
    own = [pod for pod in job.records["failed"] if not (pod.adopted or pod.name_reused)]
    most = job.spec["completions"] * (job.per_index + 1)
    elastic = any(pod.shed for pod in job.pods) or job.most_completions > job.spec["completions"]
    edited = job.obj["metadata"]["generation"] > 1
    job.require(
        len(set(own)) <= most,
        "no runaway",
        f"{len(own)} failures, not {most}",
        unless={
            "extra failures: indexes scaled away": elastic,
            "extra failures: ledger lost, and spec edited": job.drops and edited,
        },
    )
    for index in range(job.spec["completions"]):
        pods = [pod for pod in job.pods if pod.index == index]
        if index in job.failed_indexes - was_failed:
            failures = [pod for pod in pods if _may_count(job, pod) or pod.forfeited]
            fatal = any("FailIndex" in pod.actions for pod in failures)
            # Once the ledger has been lost, an index may take another's retries.
            retries = job.per_index * job.spec["completions"]
            none_left = job.drops and job.total("failed") - len(was_failed) > retries
            job.require(
                fatal or len(failures) > job.per_index,
                "true result",
                f"index {index} failed after {len(failures)} failures",
                unless={"index fails early: ledger lost": none_left},
            )
        elif index not in job.completed | job.failed_indexes and not job.verdict:
            failures = [pod for pod in pods if pod.recorded == "failed"]
            remembered = [pod for pod in failures if pod.drops_when_recorded == job.drops]
            job.require(
                len(failures) <= job.per_index,
                "none missed",
                f"index {index} goes on after {len(failures)} failures",
                unless={
                    "index goes on: scaled away since": sum(not p.shed for p in failures)
                    <= job.per_index,
                    "index goes on: ledger lost since": sum(not p.shed for p in remembered)
                    <= job.per_index,
                },
            )


def _is_justified(job, reason, now):
    spec = job.spec
    match reason:
        case "CompletionsReached":
            return job.successes >= spec.get("completions", 1)
        case "SuccessPolicy":
            return _meets_success_policy(job)
        case "PodFailurePolicy":
            return any("FailJob" in pod.actions for pod in job.pods)
        case "BackoffLimitExceeded":
            failures = sum(bool(pod.actions) for pod in job.records["failed"])
            in_place = spec["template"]["spec"]["restartPolicy"] == "OnFailure"
            restarts = sum(pod.restarts for pod in job.pods) if in_place else 0
            return failures > backoff_limit(spec) or restarts >= max(1, backoff_limit(spec))
        case "Cancelled":
            return job.cancelled
        case "DeadlineExceeded":
            return now + job.slack >= job.deadline()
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
        "completions": job.successes >= spec.get("completions", float("inf")),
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
        timely = seconds(status["completionTime"]) <= now + job.slack
        require(timely, "final", "completionTime is in the future")
    for pod in job.pods:
        if sharp and pod.present and pod.joined_at < now:
            require(has_finished(pod.obj) or _is_let_go(pod), "none missed", f"{pod.name} runs on")
            counted = pod.recorded or not is_tracked(pod.obj) or _needs_no_count(job, pod)
            require(counted, "none missed", f"the Job finished without counting {pod.name}")


def _is_let_go(pod):
    """It is lost, and only our finalizer keeps it."""
    return "Lost" in pod.ended_for and pod.obj["metadata"].get("deletionGracePeriodSeconds") == 0


def _needs_no_count(job, pod):
    by_index = pod.index in job.ever_completed and (pod.succeeded_at is not None or not pod.adopted)
    if by_index or pod.shed or pod.name_reused or pod.ignored_casualty or "Ignore" in pod.actions:
        return True
    return pod.index in job.ever_failed or bool(pod.cut_short and job.has("SuccessCriteriaMet"))
