"""What must hold whenever the cluster has settled and every fault has long worn off."""

from tests.simulation import recovery_rules
from tests.simulation.objects import (
    condition,
    has_finished,
    is_deleting,
    is_tracked,
    require,
    seconds,
)
from tests.simulation.pod_rules import BURST

SLOW_REPLACEMENT_SECONDS = 2


def check_at_rest(job, now):
    if now < job.behind_until:
        return
    if job.ending:
        held = [pod.name for pod in job.pods if not pod.gone and is_tracked(pod.obj)]
        require(not held, "finalizers go", f"the Job was deleted, but {held} are held")
        return
    pods = [pod for pod in job.pods if pod.present]
    unrecorded = [pod for pod in pods if has_finished(pod.obj) and is_tracked(pod.obj)]
    unrecorded = [pod.name for pod in unrecorded if not _stands_in_for_ledger(job, pod)]
    require(not unrecorded, "prompt status", f"{unrecorded} have finished and are still held")
    require(job.verdict or not job.cancelled, "cancel", "the Job goes on")
    live = [pod for pod in pods if pod.live]
    leaving = [pod for pod in pods if not (pod.live or has_finished(pod.obj))]
    if job.spoiled_at is None:
        _check_kept_failures(job, pods)
        _check_pending(job, live, now)
        held = [pod for pod in leaving if is_tracked(pod.obj) and _stands_in_for_ledger(job, pod)]
        recovery_rules.check_at_rest(job, leaving, held, now)
    elif not job.verdict:
        told = (job.has("jobcore.dev/Waiting") or {}).get("reason") == "InvalidAnnotation"
        require(told, "bad annotation", "the Job does not say that its annotation is bad")
    if job.finished:
        require(not live, "no runaway", f"{[pod.name for pod in live]} outlive their Job")
        return
    ready = [pod for pod in live if condition(pod.obj, "Ready")]
    for gauge, true in (("active", live), ("ready", ready), ("terminating", leaving)):
        stated = job.status.get(gauge, 0)
        require(stated == len(true), "prompt status", f"{gauge} is {stated}, not {len(true)}")
    revenants = [pod.name for pod in live if pod.revenant and pod.era == job.era]
    require(not revenants, "no runaway", f"{revenants} run a second time")
    if job.verdict:
        require(live or leaving, "converges", "no pod is left, yet the Job has not finished")
        lingers = job.has("FailureTarget") and job.on_failure == "Finish"
        require(
            not live or (lingers and now < job.deadline() + job.slack), "converges", "pods run on"
        )
    else:
        require(now < job.deadline() + job.slack, "converges", "the deadline has passed unnoticed")
        _check_width(job, live, leaving, now)


def _stands_in_for_ledger(job, pod):
    """With no room for its index in the ledger, a failed pod is held until it is replaced."""
    only_succeeded = has_finished(pod.obj) and "Failed" not in pod.phases
    if not job.cramped or job.per_index is None or job.verdict or only_succeeded:
        return False
    attempts = [p for p in job.pods if p.index == pod.index and not (p.adopted or p.left)]
    return attempts[-1:] == [pod]


def _is_slowed(job, now):
    """Whether it says that it replaces pods too fast, and may be right."""
    if (job.has("jobcore.dev/Waiting") or {}).get("reason") != "ReplacingTooFast":
        return False
    wasted = [p for p in job.pods if p.left or p.dismissed or p.cut_short or "Failed" in p.phases]
    return (
        len(wasted) >= BURST and now < job.pods[-1].joined_at + SLOW_REPLACEMENT_SECONDS + job.slack
    )


def _check_pending(job, live, now):
    if (limit := job.settings.pending_timeout) is not None:
        for pod in live:
            waited = now - seconds(pod.obj["metadata"]["creationTimestamp"])
            started = pod.obj["status"]["phase"] != "Pending"
            require(
                started or waited < limit + job.slack, "converges", f"{pod.name} is still Pending"
            )


def _check_kept_failures(job, pods):
    # Until the Job has a verdict, failed pods stand in for a ledger that does not fit.
    if (keep := job.settings.keep_failed_pods) is not None and (job.verdict or not job.cramped):
        failed = [p for p in pods if p.obj["status"]["phase"] == "Failed"]
        failed = [p for p in failed if not (is_deleting(p.obj) or is_tracked(p.obj))]
        require(len(failed) <= keep, "failed pods bounded", f"{len(failed)} kept, not {keep}")


def _check_width(job, live, leaving, now):
    spec, succeeded = job.spec, job.successes
    if spec.get("suspend"):
        wanted = 0
    elif "completions" in spec:
        wanted = min(spec["parallelism"], spec["completions"] - succeeded)
    else:
        require(live or not succeeded, "converges", "the work queue is done, with no verdict")
        wanted = len(live) if succeeded else spec["parallelism"]
    require(len(live) <= wanted, "no runaway", f"{len(live)} pods run where {wanted} are wanted")
    if job.indexed:
        wanted = min(wanted, spec["completions"] - succeeded - len(job.failed_indexes))
    if "already exists" in (job.has("jobcore.dev/Waiting") or {}).get("message", ""):
        return  # A name's holder went between the create and the read. A retry is due in 1 s.
    if _is_slowed(job, now) or job.spoiled_at is not None:
        return
    if len(live) + (0 if job.replaces_terminating else len(leaving)) < wanted:
        failures = [pod for pod in job.pods if pod.failed_at is not None]
        # An adopted pod may bring failures with it, and a deleted one may be seen only at its end.
        count = len(failures) + 20 * any(pod.adopted for pod in failures)
        latest = max((pod.changed_at for pod in failures), default=None)
        waits = failures and now < latest + job.settings.delay(count) + job.slack
        require(waits, "converges", f"{len(live)} of {wanted} pods run, with no delay in force")
        require(
            job.has("jobcore.dev/Waiting"), "prompt status", "the Job does not say why it waits"
        )
