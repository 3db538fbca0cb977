"""Writing the Job's status: its gauges, conditions and times, and the events that announce them."""

import math
from collections.abc import Sequence

from jobcore.job import INVALID_SPEC, INVALID_STATUS
from jobcore.model import keys
from jobcore.model.pod import Cause, Pod
from jobcore.model.status import JobStatus
from jobcore.model.values import evolve
from jobcore.sync.actions import CreatePod, RecordEvent, WriteStatus
from jobcore.sync.draft import Draft, Verdict
from jobcore.sync.explain import shortened, stuck_pods
from jobcore.sync.pods import PodStage
from jobcore.sync.rules import refused_writes, suspend

_STAGES_TO_WAIT_FOR = (PodStage.ADOPTABLE, PodStage.ENDED, PodStage.OUT_OF_RANGE, PodStage.RECORDED)
_MANY = 250  # Half of what one write can record.


def start(draft: Draft) -> None:
    if draft.status.start_time is None and not draft.spec.suspend:
        draft.status = evolve(draft.status, start_time=int(draft.now))
        for name in draft.spec.unknown_fields:
            message = f"jobcore does not implement spec.{name}, and runs the Job without it"
            draft.actions.append(RecordEvent("Warning", "UnsupportedField", message))


def write(draft: Draft) -> None:
    """Complete the status from what the other stages have decided, and store it if it is news."""
    if draft.job.status.outcome:
        if draft.held_by:  # Its status is final, but its TTL may not be running.
            draft.actions.append(RecordEvent("Warning", *draft.held_by))
        return
    pods, verdict = draft.pods, draft.verdict
    # Creates and dismissals show only once they are seen, so that a refused one never does.
    active = draft.active + draft.dismissing
    leaving = len(pods[PodStage.ACTIVE]) - len(active) + len(pods[PodStage.UNWANTED])
    _set_gauges(draft, active, len(pods.terminating) + leaving)
    if verdict:
        kind = "SuccessCriteriaMet" if verdict.success else "FailureTarget"
        draft.status = draft.status.with_condition(kind, verdict.reason, verdict.message, draft.now)
    if verdict and _all_pods_are_settled(draft):
        _finish(draft, verdict)
    else:
        _set_waiting(draft, _reason_to_wait(draft))
    if not _only_starts(draft):
        _store(draft)


def write_while_deleting(draft: Draft) -> None:
    pods = draft.pods
    _set_gauges(draft, pods[PodStage.ACTIVE] + pods[PodStage.UNWANTED], len(pods.terminating))
    _set_waiting(draft, refused_writes.standing(draft))
    _store(draft)


def report_unreadable(draft: Draft, fault: Cause) -> None:
    if fault.reason == INVALID_STATUS:  # A write would destroy what we cannot read.
        draft.actions.append(RecordEvent("Warning", *fault))
        return
    draft.held_by = None if draft.status.outcome else fault
    if fault.reason == INVALID_SPEC and draft.spec.suspend and not draft.status.verdict:
        # Kueue frees a preempted Job's quota only once the status shows that it has no pods.
        live = [pod for pod in draft.pods.own if pod.live]
        _set_gauges(draft, live, len(draft.pods.terminating))
        suspend.update_condition(draft)
    _set_waiting(draft, draft.held_by)
    _store(draft)


def _set_gauges(draft: Draft, active: Sequence[Pod], terminating: int) -> None:
    status, ready = draft.status, len([pod for pod in active if pod.ready])
    if (status.active, status.ready, status.terminating) != (len(active), ready, terminating):
        draft.status = evolve(status, active=len(active), ready=ready, terminating=terminating)


def _all_pods_are_settled(draft: Draft) -> bool:
    status = draft.status
    if draft.counts_are_final:
        return True
    if status.active or status.terminating or status.uncounted_failed or status.uncounted_succeeded:
        return False
    return not any(draft.pods[stage] for stage in _STAGES_TO_WAIT_FOR)


def _finish(draft: Draft, verdict: Verdict) -> None:
    status, spec, now = draft.status, draft.spec, int(draft.now)
    never_started = spec.suspend and spec.completions == 0 and not draft.writes.strict_start_time
    if status.start_time is None and not never_started:
        status = evolve(status, start_time=now)
    if verdict.success:
        # Another replica, with another clock, may have written startTime.
        status = evolve(status, completion_time=max(now, status.start_time or 0))
    kind = "Complete" if verdict.success else "Failed"
    draft.status = status.with_condition(kind, verdict.reason, verdict.message, now)
    draft.held_by, draft.wake_time = None, math.inf
    _set_waiting(draft, None)


def _reason_to_wait(draft: Draft) -> Cause | None:
    blocked_by = refused_writes.standing(draft) or draft.blocked_by or stuck_pods(draft.active)
    if draft.verdict:  # It needs no new pod, so a bad annotation no longer holds it up.
        return blocked_by or draft.held_by
    return draft.held_by or blocked_by or draft.delayed_by


def _set_waiting(draft: Draft, cause: Cause | None) -> None:
    status = draft.status
    if cause and draft.job.explains:
        message = shortened(cause.message)
        draft.status = status.with_condition(keys.WAITING, cause.reason, message, draft.now)
    elif status.condition(keys.WAITING):
        others = tuple(each for each in status.conditions if each.type != keys.WAITING)
        draft.status = evolve(status, conditions=others)


def _only_starts(draft: Draft) -> bool:
    """Whether the status can wait for the sync that the first creates will cause.

    That saves a small Job a quarter of its status writes. A deadline needs its startTime at once.
    """
    if draft.job.status.start_time is not None or draft.spec.active_deadline is not None:
        return False
    is_blank = draft.status == JobStatus(start_time=draft.status.start_time)
    return is_blank and CreatePod in map(type, draft.actions)


def _store(draft: Draft) -> None:
    job, status = draft.job, draft.status
    ledger = draft.ledger if draft.ledger is job.ledger else draft.ledger_to_keep(draft.ledger)
    if (status, ledger) != (job.status, job.ledger) or draft.ledger_was_undone:
        draft.actions[:0] = [
            WriteStatus(job, status, ledger, _is_only_progress(draft)),
            *_events(draft),
        ]
    elif draft.held_by:
        draft.actions[:0] = _events(draft)


def _is_only_progress(draft: Draft) -> bool:
    """Whether the status adds only live pods and a few successes, and nothing waits for it."""
    stored, status, results = draft.job.status, draft.status, draft.results
    if draft.awaits_write or draft.ledger_was_undone or draft.verdict or len(results) >= _MANY:
        return False
    before = stored.conditions, stored.start_time, stored.failed, stored.terminating
    after = status.conditions, status.start_time, status.failed, status.terminating
    return before == after and all(pod.phase == "Succeeded" for pod in results)


def _events(draft: Draft) -> list[RecordEvent]:
    """The events for going from the stored status to the draft's."""
    stored, status, completions = draft.job.status, draft.status, draft.spec.completions
    events = []
    if fault := draft.held_by:
        stated = stored.condition(keys.WAITING)
        if not stated or stated.message != shortened(fault.message):
            events.append(RecordEvent("Warning", *fault))
    for condition in status.conditions:
        if condition in stored.conditions:
            continue
        if condition.type == "Suspended":
            reason = "Suspended" if condition.status == "True" else "Resumed"
            events.append(RecordEvent("Normal", reason, condition.message))
        elif condition.type == "Failed":
            events.append(RecordEvent("Warning", condition.reason, condition.message))
        elif condition.type == "Complete":
            if completions is not None and status.succeeded > completions:
                message = "Too many succeeded pods running after completion count reached"
                events.append(RecordEvent("Warning", "TooManySucceededPods", message))
            events.append(RecordEvent("Normal", "Completed", "Job completed"))
    return events
