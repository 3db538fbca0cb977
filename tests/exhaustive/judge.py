"""The promises that each write must keep. Every function raises Violation, or enters the write.

It reads JSON and the kinds of a sync's actions, and shares no logic with the controller.
"""

from enum import IntFlag

from tests.exhaustive.cluster import PodRun
from tests.exhaustive.documents import remembered
from tests.simulation import sync_rules
from tests.simulation.objects import (
    annotation,
    backoff_limit,
    check_verdict_is_final,
    condition,
    deadline,
    has_finished,
    index_of,
    indexes,
    is_deleting,
    is_dismissed,
    is_finished_job,
    is_live,
    is_stopped,
    is_tracked,
    memory,
    require,
    seconds,
    status_indexes,
    total,
    uncounted,
)
from tests.simulation.settings import ran_out_of_memory

SAME_RESULT = "same Job, same result"
NO_RUNAWAY = "no runaway"
NOTHING_FORGOTTEN = "nothing is forgotten"
PROMPT_STATUS = "status is prompt"
SAFE_ACTIONS = "each action is safe"

_COUNTING = {"Count", "FailJob", "FailIndex"}


class Excuses(IntFlag):
    """The faults so far, in so far as docs/guarantees.md lets them weaken a promise."""

    OUT_OF_DATE = 1  # A write was late, or a view was stale.
    FORGETFUL = 2  # A controller may not remember the latest ledger.

    __hash__ = int.__hash__  # Enum's own is slow.


def pod_changed(cluster, pod):
    """Enter a new version of a pod, whoever wrote it."""
    run, obj, case = cluster.run_of(pod), pod.json, cluster.case
    phase = obj["status"]["phase"]
    if case.settings.terminating_timeout and is_deleting(obj) and not has_finished(obj):
        lost_at = seconds(obj["metadata"]["deletionTimestamp"]) + case.settings.terminating_timeout
        run = run._replace(lost_at=min(run.lost_at, lost_at))
    if is_dismissed(obj) or not obj["metadata"].get("labels"):
        return cluster.with_run(run._replace(written_off=True))
    awaited = case.settings.awaits_final_phase(case.spec) and run.ended_for != "Lost"
    if phase == "Succeeded":
        result = phase
    elif phase == "Failed" or not (is_live(obj) or awaited):
        ended_for = None if run.ended_for == "Lost" and phase == "Failed" else run.ended_for
        result = case.settings.action_on(case.spec, obj, ended_for)
    else:
        return cluster.with_run(run)
    killed_at = memory(obj, "limits") if ran_out_of_memory(obj) else None
    ended_at = run.ended_at or cluster.now
    if run.ended_for == "Lost" and not run.results:  # It began to end when it was deleted.
        meta = obj["metadata"]
        ended_at = seconds(meta["deletionTimestamp"]) - meta["deletionGracePeriodSeconds"]
    run = run._replace(results=run.results | {result}, ended_at=ended_at, killed_at=killed_at)
    return cluster.with_run(run)


def time_passed(cluster):
    """A pod is lost from the moment that it is overdue, whatever becomes of it afterwards."""
    for pod in cluster.pods:
        if not has_finished(pod.json) and cluster.now >= cluster.run_of(pod).lost_at:
            cluster = cluster.with_run(cluster.run_of(pod)._replace(ended_for="Lost"))
            cluster = pod_changed(cluster, pod)
    return cluster


@remembered
def sync_decided(cluster, job, pods, writes):
    """`job` and `pods` are the versions that the sync saw. Its writes have yet to land."""
    seen = []
    for pod in pods:
        run, stored = cluster.run_of(pod), cluster.pod(pod.name)
        counted = bool(run.recorded) and job is cluster.job
        is_live_now = bool(stored and cluster.run_of(stored) is run and is_live(stored.json))
        is_live_now &= not run.written_off
        seen.append(sync_rules.SeenPod(pod.json, counted, run.second_run, is_live_now))
    view = sync_rules.View(job.json, seen, ledger_is_whole=not cluster.ledger_tampered)
    sync_rules.check_sync(view, [write.action for write in writes])


def pod_created(cluster, pod, excuses):
    namesakes = [run for run in cluster.runs if run.name == pod.name]
    run = PodRun(pod.name, pod.json["metadata"]["uid"], index_of(pod.json), bool(namesakes))
    if any(not each.written_off for each in namesakes):
        excused = Excuses.OUT_OF_DATE in excuses or _ledger_is_lost(cluster, excuses)
        require(excused, NO_RUNAWAY, f"{pod.name} runs a second time")
    elif not namesakes:
        _check_room(cluster, run)
        if not _ledger_is_lost(cluster, excuses):
            _check_delay(cluster, run)
            _check_memory(cluster, run, pod.json)
    return cluster.with_run(run)


def _ledger_is_lost(cluster, excuses):
    return cluster.ledger_tampered and Excuses.FORGETFUL in excuses


def _check_room(cluster, new):
    case, spec = cluster.case, cluster.case.spec
    runs = [run for run in (*cluster.runs, new) if not (run.second_run or run.written_off)]
    running = [run for run in runs if not (run.results or run.recorded)]
    require(len(running) <= spec["parallelism"], NO_RUNAWAY, f"{len(running)} pods run at once")
    unfailed = running + [
        run for run in runs if run.results == {"Succeeded"} and run.recorded != "failed"
    ]
    within = len(unfailed) <= spec.get("completions", len(unfailed))
    require(within, NO_RUNAWAY, f"{len(unfailed)} pods have succeeded or still may")
    if case.indexed:
        twins = [run for run in unfailed if run.index == new.index]
        require(len(twins) == 1, NO_RUNAWAY, f"index {new.index} has two pods")
        skipped = indexes(case.settings.completed_indexes)
        require(new.index not in skipped, NO_RUNAWAY, f"index {new.index} was given as completed")
    failures = [run for run in _predecessors(cluster, new) if _surely_counts(run)]
    limit = spec.get("backoffLimitPerIndex", backoff_limit(spec))
    require(len(failures) <= limit, NO_RUNAWAY, f"{new.name} follows {len(failures)} failures")


def _predecessors(cluster, new):
    """The pods that a controller must have seen ended, to have made this one."""
    runs = [run for run in cluster.runs if run.results and not (run.second_run or run.written_off)]
    if cluster.case.spec["parallelism"] == 1:
        per_index = "backoffLimitPerIndex" in cluster.case.spec
        return [run for run in runs if run.index == new.index or not per_index]
    return [run for run in runs if cluster.case.indexed and run.index == new.index]


def _surely_counts(run):
    return bool(run.results) and run.results <= _COUNTING


def _check_delay(cluster, new):
    rivals = cluster.runs
    if "backoffLimitPerIndex" in cluster.case.spec:
        rivals = [run for run in rivals if run.index == new.index]
    if any("Succeeded" in run.results for run in rivals):
        return  # A success resets the delay. The simulation follows that.
    if failures := _predecessors(cluster, new):
        due = max(run.ended_at for run in failures) + cluster.case.settings.delay(len(failures))
        require(cluster.now >= due, NOTHING_FORGOTTEN, f"{new.name} is {due - cluster.now}s early")


def _check_memory(cluster, new, pod):
    case = cluster.case
    if case.settings.oom_memory_factor is None:
        return

    def size_after(runs):
        grown = [case.settings.grown(run.killed_at) for run in runs if run.killed_at]
        return max([memory(case.spec["template"], "limits"), *grown])

    least = size_after(_predecessors(cluster, new))
    most = size_after(run for run in cluster.runs if run.index == new.index)
    limit = memory(pod, "limits")
    require(least <= limit <= most, NOTHING_FORGOTTEN, f"{new.name} has {limit} bytes, not {least}")


def pod_written(cluster, old, new, request, excuses):
    """The controller has patched or deleted a pod. The cluster still has the `old` version."""
    if cluster.job is None:
        return cluster
    run, pod, job = cluster.run_of(old), old.json, cluster.job.json
    if request.verb == "delete" or (new and is_stopped(new.json) and not is_stopped(pod)):
        return cluster.with_run(_ended(cluster, run, pod, request))
    if new and is_dismissed(new.json) and not is_dismissed(pod):
        require(is_live(pod), NOTHING_FORGOTTEN, f"{old.name} was dismissed after it had ended")
    elif is_tracked(pod) and not (new and is_tracked(new.json)) and not _is_accounted(run, job):
        if "Ignore" in run.results:
            return _ignore(cluster, run, excuses)
        early = f"{old.name} was released before the Job recorded it"
        require(is_finished_job(job), NOTHING_FORGOTTEN, early)
    return cluster


def _ignore(cluster, run, excuses):
    most = cluster.case.settings.max_ignored_failures
    within = most is None or sum(each.ignored for each in cluster.runs) < most
    require(within or _ledger_is_lost(cluster, excuses), NO_RUNAWAY, f"over {most} were ignored")
    return cluster.with_run(run._replace(ignored=True))


def _ended(cluster, run, pod, request):
    settings, meta, now = cluster.case.settings, pod["metadata"], cluster.now
    if has_finished(pod):
        prunes = settings.keep_failed_pods is not None and pod["status"]["phase"] == "Failed"
        require(prunes, SAFE_ACTIONS, f"{run.name} was ended after it had finished")
        return run
    if request.body.get("gracePeriodSeconds") == 0:
        require(run.ended_for == "Lost", SAFE_ACTIONS, f"{run.name} was given up too early")
        return run
    if is_dismissed(pod) or is_deleting(pod):
        return run
    limit = settings.pending_timeout
    pending = limit is not None and pod["status"]["phase"] == "Pending"
    if pending and now >= seconds(meta["creationTimestamp"]) + limit:
        return run._replace(ended_for="PendingTimeout")
    target = condition(cluster.job.json, "FailureTarget")
    require(target, SAFE_ACTIONS, f"{run.name} was ended, though its Job has not failed")
    keeps = settings.on_failure != "Delete" or target["reason"] == "Cancelled"
    stops = request.verb == "patch"
    right = stops == keeps or (stops and annotation(cluster.job.json, "jobcore.dev/cancel"))
    require(right, SAME_RESULT, f"{run.name} got a {request.verb}")
    return run


def _is_accounted(run, job):
    """The Job has the pod's result, or has no use for it."""
    if run.recorded or run.ignored or run.written_off or run.second_run:
        return True
    if (
        condition(job, "SuccessCriteriaMet")
        and run.results != {"Succeeded"}
        and not _surely_counts(run)
    ):
        return True
    return run.index in status_indexes(job, "completedIndexes") | status_indexes(
        job, "failedIndexes"
    )


def job_deleted(cluster):
    job = cluster.job.json
    expiry = cluster.case.settings.expiry(job)
    require(expiry is not None and cluster.now >= expiry, SAFE_ACTIONS, "the Job was deleted early")


def status_written(cluster, old, pods_seen, excuses):
    job = cluster.job.json
    check_verdict_is_final(old, job, SAME_RESULT)
    cluster = _enter_results(cluster, old, "failed", pods_seen, excuses)
    if cluster.case.indexed:
        _check_indexes(cluster, old, excuses)
    else:
        cluster = _enter_results(cluster, old, "succeeded", pods_seen, excuses)
    _check_verdict(cluster, old)
    if is_finished_job(job):
        _check_finish(cluster, pods_seen, excuses)
    return cluster


def _enter_results(cluster, old, result, pods_seen, excuses):
    job = cluster.job.json
    fresh = [uid for uid in uncounted(job, result) if uid not in uncounted(old, result)]
    runs = [run for run in cluster.runs if run.uid in fresh]
    nameless = total(job, result) - total(old, result) - len(runs)
    require(nameless >= 0, NOTHING_FORGOTTEN, f"{result} fell to {total(job, result)}")
    if nameless:
        # Only a Job's last write may count pods without naming them: nothing is counted after it.
        require(is_finished_job(job), NOTHING_FORGOTTEN, f"{result} rose with no pod recorded")
        unrecorded = [
            run
            for run in cluster.runs
            if run not in runs
            and run.uid in pods_seen
            and _may_count(cluster, run, excuses)
            and _is_true(cluster, run, result, excuses)
        ]
        unrecorded.sort(key=lambda run: (bool(run.recorded), run.second_run, len(run.results) != 1))
        many = f"{result} is {total(job, result)}, more than there were"
        require(nameless <= len(unrecorded), NOTHING_FORGOTTEN, many)
        runs += unrecorded[:nameless]
    for run in runs:
        require(_may_count(cluster, run, excuses), NOTHING_FORGOTTEN, f"{run.name} counts twice")
        require(
            _is_true(cluster, run, result, excuses), SAME_RESULT, f"{run.name} has not {result}"
        )
        recounts = run.recounts + bool(run.recorded)
        cluster = cluster.with_run(run._replace(recorded=result, recounts=recounts))
    return cluster


def _may_count(cluster, run, excuses):
    namesakes = [each for each in cluster.runs if each.name == run.name]
    if not any(each.recorded or each.ignored for each in namesakes):
        return True
    again = run.recorded or run.ignored
    return _ledger_is_lost(cluster, excuses) and (Excuses.OUT_OF_DATE in excuses or not again)


def _is_true(cluster, run, result, excuses):
    if result == "succeeded":
        return "Succeeded" in run.results
    job, settings = cluster.job.json, cluster.case.settings
    if target := condition(job, "FailureTarget"):
        cut_short = settings.on_failure != "Finish" or annotation(job, "jobcore.dev/cancel")
        if cut_short or target["reason"] == "DeadlineExceeded":
            return True
    looks_lost = Excuses.OUT_OF_DATE in excuses and cluster.now >= run.lost_at
    if run.results & _COUNTING or looks_lost:
        return True
    others = [each for each in cluster.runs if each != run and "Ignore" in each.results]
    most = settings.max_ignored_failures
    return "Ignore" in run.results and most is not None and len(others) >= most


def _check_indexes(cluster, old, excuses):
    job, case = cluster.job.json, cluster.case
    completed, failed = (
        status_indexes(job, each) for each in ("completedIndexes", "failedIndexes")
    )
    kept = status_indexes(old, "completedIndexes") <= completed
    require(
        kept and status_indexes(old, "failedIndexes") <= failed, NOTHING_FORGOTTEN, "index lost"
    )
    require(not completed & failed, NOTHING_FORGOTTEN, "an index has two results")
    require(total(job, "succeeded") == len(completed), NOTHING_FORGOTTEN, "succeeded is miscounted")
    true = {run.index for run in cluster.runs if "Succeeded" in run.results}
    true |= indexes(case.settings.completed_indexes)
    require(completed <= true, SAME_RESULT, f"no pod succeeded for {completed - true}")
    for index in failed:
        runs = [run for run in cluster.runs if run.index == index and run.results - {"Succeeded"}]
        spent = _tally(runs) > case.spec["backoffLimitPerIndex"]
        fatal = any("FailIndex" in run.results for run in runs)
        require(spent or fatal, SAME_RESULT, f"index {index} failed after {len(runs)} failures")


def _tally(runs):
    return sum(1 + run.recounts for run in runs)


def _check_verdict(cluster, old):
    job, spec = cluster.job.json, cluster.job.json["spec"]
    completed, failed = (
        status_indexes(job, each) for each in ("completedIndexes", "failedIndexes")
    )
    wanted = spec.get("successPolicy", {}).get("rules", ())
    fatal = [run for run in cluster.runs if "FailJob" in run.results]
    failures = [run for run in cluster.runs if run.recorded == "failed" and run.results]
    due = {
        "CompletionsReached": total(job, "succeeded") >= spec.get("completions", float("inf")),
        "SuccessPolicy": any(indexes(rule["succeededIndexes"]) <= completed for rule in wanted),
        "BackoffLimitExceeded": _tally(failures) > backoff_limit(spec),
        "PodFailurePolicy": any(run.recorded for run in fatal),
        "FailedIndexes": bool(failed) and len(completed | failed) == spec["completions"],
        "Cancelled": annotation(job, "jobcore.dev/cancel") is not None,
    }
    # The controller's clock may be behind the server's by as long as its write took.
    allowed = due | {"DeadlineExceeded": cluster.now >= deadline(job)}
    allowed["CompletionsReached"] |= "completions" not in spec and total(job, "succeeded") > 0
    verdict = condition(job, "SuccessCriteriaMet") or condition(job, "FailureTarget")
    if verdict is None:
        overlooked = [reason for reason, holds in due.items() if holds]
        require(not overlooked, SAME_RESULT, f"the Job goes on despite {overlooked}")
    elif not condition(old, verdict["type"]):
        require(allowed[verdict["reason"]], SAME_RESULT, f"{verdict['reason']} does not hold")


def _check_finish(cluster, pods_seen, excuses):
    job, status = cluster.job.json, cluster.job.json["status"]
    busy = status.get("active") or status.get("terminating") or status["uncountedTerminatedPods"]
    require(not busy, SAME_RESULT, "the Job finished with pods outstanding")
    for pod in cluster.pods:
        run = cluster.run_of(pod)
        if Excuses.OUT_OF_DATE in excuses and run.uid not in pods_seen:
            continue
        over = has_finished(pod.json) or run.written_off or run.ended_for == "Lost"
        require(over, SAME_RESULT, f"the Job finished before {pod.name} had")
        counted = _is_accounted(run, job) or "Ignore" in run.results
        require(counted, NOTHING_FORGOTTEN, f"the Job finished without counting {pod.name}")
