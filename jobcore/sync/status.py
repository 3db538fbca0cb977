"""The last stage: the Job's gauges, conditions and times, and the events that announce them.

Each `write` function returns all of the sync's actions, with the status write first.
"""

from collections.abc import Sequence

from jobcore.job import INVALID_SPEC, INVALID_STATUS, Job
from jobcore.model import keys
from jobcore.model.pod import Cause, Pod
from jobcore.model.status import JobStatus
from jobcore.model.values import evolve
from jobcore.sync.actions import Action, CreatePod, RecordEvent, WriteStatus
from jobcore.sync.explain import shortened
from jobcore.sync.facts import Facts, Observed
from jobcore.sync.ledger import overflow
from jobcore.sync.plan import Plan, Wait
from jobcore.sync.recording import MAX_UNCOUNTED, Recorded
from jobcore.sync.rules import refused_writes, suspend, terminating_timeout
from jobcore.sync.tally import Tally
from jobcore.sync.verdict import Verdict

_MANY_RESULTS = MAX_UNCOUNTED // 2


def warn_of_unknown_fields(facts: Facts, plan: Plan) -> None:
    if _is_starting(facts):
        for name in facts.spec.unknown_fields:
            message = f"jobcore does not implement spec.{name}, and runs the Job without it"
            plan.warn("UnsupportedField", message)


def write(
    facts: Facts,
    plan: Plan,
    recorded: Recorded,
    active: Sequence[Pod],
    verdict: Verdict | None = None,
) -> tuple[Action, ...]:
    """Creates and dismissals change `active` only once they are seen: they may be refused."""
    pods, (status, ledger) = facts.pods, recorded.tally
    ledger = terminating_timeout.with_lost_pods_noted(facts, ledger)
    if _is_starting(facts):
        status = evolve(status, start_time=int(facts.now))
    leaving = len(pods.active) - len(active) + len(pods.unwanted)
    status = _with_gauges(status, active, len(pods.terminating) + leaving)
    if verdict:
        kind = "SuccessCriteriaMet" if verdict.success else "FailureTarget"
        status = status.with_condition(kind, verdict.reason, verdict.message, facts.now)
        if recorded.completes_job or _all_pods_are_settled(facts, status):
            finished = Tally(_with_waiting(facts, _finished(facts, status, verdict), None), ledger)
            return *_stored(facts, finished), *plan.actions
    else:
        status = suspend.with_condition(facts, status)
    if facts.writes.refused_write:
        plan.wait(Wait.REFUSED_POD_WRITE, refused_writes.standing(facts, plan.actions))
    status = _with_waiting(facts, status, plan.reason_to_wait)
    if _only_starts(facts, plan, status):
        return plan.with_wake_up(facts.now)
    can_wait = not (verdict or recorded.holds_creates) and _are_few_successes(facts.results)
    stored = _stored(facts, Tally(status, ledger), facts.held_by, can_wait=can_wait)
    return *stored, *plan.with_wake_up(facts.now)


def write_while_deleting(facts: Observed, plan: Plan, status: JobStatus) -> tuple[Action, ...]:
    pods = facts.pods
    status = _with_gauges(status, [*pods.active, *pods.unwanted], len(pods.terminating))
    status = _with_waiting(facts, status, refused_writes.standing(facts, plan.actions))
    return *_stored(facts, Tally(status, facts.job.ledger), can_wait=True), *plan.actions


def write_fault(facts: Observed, plan: Plan, fault: Cause) -> tuple[Action, ...]:
    """For a Job whose spec, status or ledger we cannot read."""
    status = facts.job.status
    if fault.reason == INVALID_STATUS:  # A write would destroy what we cannot read.
        return (RecordEvent("Warning", *fault),)
    if fault.reason == INVALID_SPEC and facts.spec.suspend and not status.verdict:
        # Kueue frees a preempted Job's quota only once the status shows that it has no pods.
        live = [pod for pod in facts.pods.own if pod.live]
        status = _with_gauges(status, live, len(facts.pods.terminating))
        status = suspend.with_condition(facts, status)
    held_by = None if status.outcome else fault
    tally = Tally(_with_waiting(facts, status, held_by), facts.job.ledger)
    return *_stored(facts, tally, held_by, can_wait=True), *plan.with_wake_up(facts.now)


def _is_starting(facts: Facts) -> bool:
    return facts.job.status.start_time is None and not facts.spec.suspend


def _with_gauges(status: JobStatus, active: Sequence[Pod], terminating: int) -> JobStatus:
    ready = len([pod for pod in active if pod.ready])
    if (status.active, status.ready, status.terminating) == (len(active), ready, terminating):
        return status
    return evolve(status, active=len(active), ready=ready, terminating=terminating)


def _all_pods_are_settled(facts: Facts, status: JobStatus) -> bool:
    if status.active or status.terminating or status.uncounted_failed or status.uncounted_succeeded:
        return False
    pods = facts.pods
    return not (pods.adoptable or pods.ended or pods.out_of_range or pods.recorded)


def _finished(facts: Facts, status: JobStatus, verdict: Verdict) -> JobStatus:
    now = int(facts.now)
    if status.start_time is None and not suspend.finishes_unstarted(facts):
        status = evolve(status, start_time=now)
    if verdict.success:
        # Another replica, with another clock, may have written startTime.
        status = evolve(status, completion_time=max(now, status.start_time or 0))
    kind = "Complete" if verdict.success else "Failed"
    return status.with_condition(kind, verdict.reason, verdict.message, now)


def _with_waiting(facts: Observed, status: JobStatus, cause: Cause | None) -> JobStatus:
    if cause and facts.job.skipped_by_builtin:
        message = shortened(cause.message)
        return status.with_condition(keys.WAITING, cause.reason, message, facts.now)
    if not status.condition(keys.WAITING):
        return status
    others = tuple(each for each in status.conditions if each.type != keys.WAITING)
    return evolve(status, conditions=others)


def _only_starts(facts: Facts, plan: Plan, status: JobStatus) -> bool:
    """Whether the status can wait for the sync that the first creates will cause.

    That saves a small Job a quarter of its status writes. A deadline needs its startTime at once.
    """
    if facts.job.status.start_time is not None or facts.spec.active_deadline is not None:
        return False
    is_blank = status == JobStatus(start_time=status.start_time)
    return is_blank and CreatePod in map(type, plan.actions)


def _are_few_successes(results: Sequence[Pod]) -> bool:
    return not results or (
        len(results) < _MANY_RESULTS and all(pod.phase == "Succeeded" for pod in results)
    )


def _stored(
    facts: Observed, tally: Tally, held_by: Cause | None = None, *, can_wait: bool = False
) -> list[Action]:
    """The status write, if there is news, and the events that go with it."""
    job, (status, ledger) = facts.job, tally
    if ledger is not job.ledger:
        ledger = overflow.to_write(facts, tally)
    actions: list[Action] = []
    if facts.ledger_needs_restoring or (status, ledger) != (job.status, job.ledger):
        can_wait &= not facts.ledger_needs_restoring and _is_only_progress(job.status, status)
        actions = [WriteStatus(job, status, ledger, can_wait), *_condition_events(job, status)]
    if held_by:
        stated = job.status.condition(keys.WAITING)
        if not stated or stated.message != shortened(held_by.message):
            actions.insert(1, RecordEvent("Warning", *held_by))
    return actions


def _is_only_progress(old: JobStatus, new: JobStatus) -> bool:
    before = old.conditions, old.start_time, old.failed, old.terminating
    return before == (new.conditions, new.start_time, new.failed, new.terminating)


def _condition_events(job: Job, status: JobStatus) -> list[RecordEvent]:
    events, completions = [], job.spec.completions
    for condition in status.conditions:
        if condition in job.status.conditions:
            continue
        if condition.type == "Suspended":
            events.append(suspend.event(condition))
        elif condition.type == "Failed":
            events.append(RecordEvent("Warning", condition.reason, condition.message))
        elif condition.type == "Complete":
            if completions is not None and status.succeeded > completions:
                message = "Too many succeeded pods running after completion count reached"
                events.append(RecordEvent("Warning", "TooManySucceededPods", message))
            events.append(RecordEvent("Normal", "Completed", "Job completed"))
    return events
