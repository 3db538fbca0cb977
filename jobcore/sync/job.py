"""sync_job: the stages of a Job's life."""

from jobcore.job import Job
from jobcore.model.pod import Cause
from jobcore.sync import counting, judging, ownership, recording, scaling, status
from jobcore.sync.actions import Action
from jobcore.sync.explain import stuck_pods
from jobcore.sync.facts import Facts, Observed
from jobcore.sync.ledger import memory, overflow
from jobcore.sync.plan import Plan, Wait
from jobcore.sync.pods import JobPods
from jobcore.sync.recording import Recorded
from jobcore.sync.rules import (
    active_deadline,
    bad_annotation,
    builtin_controller,
    clock_skew,
    invalid_spec,
    keep_failed_pods,
    on_failure,
    pending_timeout,
    pod_replacement,
    terminating_timeout,
    ttl,
)
from jobcore.sync.state import JobState, still_open
from jobcore.sync.verdict import Verdict

Actions = tuple[Action, ...]


def sync_job(state: JobState) -> Actions:
    """Decide what to do next for one Job. Pure: equal states give equal actions.

    A step that depends on another waits for a later sync. So apply the actions, and call it again
    whenever the Job or one of its pods has changed, or a `WakeAfter` is due.
    """
    plan = Plan()
    if state.job is None:
        ownership.release(plan, state.pods)
        return tuple(plan.actions)
    observed = _observe(state.job, state)
    job = observed.job
    if job.deleting:
        return _step_aside(observed, plan)
    if builtin_controller.runs_job(observed):
        ownership.release_all(observed, plan)
        builtin_controller.warn(observed, plan)
        return tuple(plan.actions)
    if fault := job.unreadable or invalid_spec.changed_completion_mode(observed):
        return _await_correction(observed, plan, fault)
    ownership.disown_unselected(observed, plan)
    if job.status.outcome:
        return _clean_up(observed, plan)

    facts = counting.count(observed)  # This also rebuilds a lost ledger: see ledger/.
    verdict = judging.judge(facts)
    recorded = recording.record_results(facts, verdict)
    ownership.adopt(facts, plan)
    clock_skew.warn_of_nodes(facts, plan, recorded.pods)
    status.warn_of_unknown_fields(facts, plan)
    active_deadline.wake_when_due(facts, plan)
    _tidy_pods(facts, plan)
    return _wind_down(facts, plan, recorded, verdict) if verdict else _run(facts, plan, recorded)


def _observe(job: Job, state: JobState) -> Observed:
    job, needs_restoring = memory.recall(job, state.writes.ledger)
    return Observed(
        job,
        job.spec,
        job.policy,
        JobPods.of(job, state.pods),
        state.now,
        still_open(state.writes, job, state.pods),
        state.failed_pods_left_out,
        state.kubernetes_minor,
        needs_restoring,
    )


def _run(facts: Facts, plan: Plan, recorded: Recorded) -> Actions:
    running = scaling.scale_down(facts, plan)
    pending_timeout.stop_overdue_pods(facts, plan, running)
    if facts.held_by:
        plan.wait(Wait.HELD, facts.held_by)
    else:
        scaling.scale_up(facts, plan, may_create=not recorded.holds_creates)
    if pod_replacement.holds_up_job(facts, running):
        terminating_timeout.name_stuck_pod(facts, plan)
    plan.wait(Wait.POD_CANNOT_START, stuck_pods(running))
    return status.write(facts, plan, recorded, facts.pods.active)


def _wind_down(facts: Facts, plan: Plan, recorded: Recorded, verdict: Verdict) -> Actions:
    """The Job has a verdict. It gets its outcome once its last pod has ended."""
    plan.wait(Wait.HELD_AFTER_VERDICT, facts.held_by)
    terminating_timeout.name_stuck_pod(facts, plan)
    if verdict.success:
        scaling.dismiss_the_rest(facts, plan)
        return status.write(facts, plan, recorded, facts.pods.active, verdict)
    cut_short, running = on_failure.split_pods(facts)
    pending_timeout.stop_overdue_pods(facts, plan, running)
    plan.wait(Wait.POD_CANNOT_START, stuck_pods(running))
    recorded = recording.with_cut_short(facts, recorded, cut_short)
    return status.write(facts, plan, recorded, running, verdict)


def _clean_up(observed: Observed, plan: Plan) -> Actions:
    """A finished Job's status is final, so a pod that turns up now is removed uncounted."""
    _tidy_pods(observed, plan)
    ttl.delete_when_expired(observed, plan)
    if fault := bad_annotation.fault(observed.job):  # It may be keeping a TTL from running.
        plan.warn(*fault)
    return plan.with_wake_up(observed.now)


def _tidy_pods(observed: Observed, plan: Plan) -> None:
    """Act on what the stored Job already says of its pods."""
    ownership.release_recorded(observed, plan)
    scaling.remove_unwanted(observed, plan)
    if excess := keep_failed_pods.excess(observed):
        keep_failed_pods.delete(plan, overflow.not_needed_for_repair(observed, excess))
    terminating_timeout.delete_lost_pods(observed, plan)


def _await_correction(observed: Observed, plan: Plan, fault: Cause) -> Actions:
    """Nothing can be counted or created for a Job that we cannot read."""
    invalid_spec.end_pods(observed, plan, fault)
    return status.write_fault(observed, plan, fault)


def _step_aside(observed: Observed, plan: Plan) -> Actions:
    """The garbage collector deals with a deleted Job's pods. We only must not hold them up."""
    ownership.release_all(observed, plan)
    if observed.job.unreadable or observed.job.status.outcome:
        return tuple(plan.actions)
    return status.write_while_deleting(observed, plan, counting.with_released_counted(observed))
