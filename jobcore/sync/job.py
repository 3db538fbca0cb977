"""sync_job: the stages of a Job's life."""

from jobcore.sync import counting, judging, ownership, scaling, status
from jobcore.sync.actions import Action
from jobcore.sync.draft import Draft
from jobcore.sync.rules import (
    bad_annotation,
    builtin_controller,
    completed_indexes,
    invalid_spec,
    keep_failed_pods,
    on_failure,
    pending_timeout,
    pod_replacement,
    suspend,
    terminating_timeout,
    ttl,
)
from jobcore.sync.state import JobState


def sync_job(state: JobState) -> tuple[Action, ...]:
    """Decide what to do next for one Job. Pure: equal states give equal actions.

    A step that depends on another waits for a later sync. So apply the actions, and call it again
    whenever the Job or one of its pods has changed, or a `WakeAfter` is due.
    """
    job = state.job
    if job is None:
        return tuple(ownership.releases(state.pods))
    draft = Draft(job, state)
    if job.deleting:
        _step_aside(draft)
    elif builtin_controller.runs_job(draft):
        ownership.release_all(draft)
        builtin_controller.warn(draft)
    elif fault := job.unreadable or counting.changed_completion_mode(draft):
        invalid_spec.end_pods(draft, fault)
        status.report_unreadable(draft, fault)
    else:
        draft.held_by = bad_annotation.fault(job)
        _take_stock(draft)
        if job.status.outcome:
            _clean_up(draft)
        elif draft.verdict:
            _wind_down(draft)
        else:
            _run(draft)
        status.write(draft)
    return draft.finish()


def _take_stock(draft: Draft) -> None:
    """Settle which pods are the Job's, count their results, and ask whether the Job is over."""
    ownership.disown_unselected(draft)
    if not draft.job.status.outcome:
        ownership.adopt(draft)
        completed_indexes.enter(draft)
        terminating_timeout.watch_pods(draft)
        counting.count_results(draft)
        draft.verdict = judging.judge(draft)
        counting.record_results(draft)
        terminating_timeout.note_lost_pods(draft)
        status.start(draft)
    ownership.release_recorded(draft)


def _run(draft: Draft) -> None:
    _remove_pods(draft)
    suspend.update_condition(draft)
    scaling.scale_down(draft)
    pending_timeout.stop_overdue_pods(draft)
    if not draft.held_by:
        scaling.scale_up(draft)
    terminating_timeout.name_stuck_pod(draft, pod_replacement.holds_up_job(draft))


def _wind_down(draft: Draft) -> None:
    """The Job has a verdict. It gets its outcome once its last pod has ended."""
    _remove_pods(draft)
    if draft.verdict and draft.verdict.success:
        scaling.dismiss_the_rest(draft)
    else:
        counting.record_cut_short(draft, on_failure.pods_to_cut_short(draft))
    pending_timeout.stop_overdue_pods(draft)
    terminating_timeout.name_stuck_pod(draft, holds_up_job=True)


def _clean_up(draft: Draft) -> None:
    """A finished Job's status is final, so a pod that turns up now is removed uncounted."""
    terminating_timeout.watch_pods(draft)
    _remove_pods(draft)
    ttl.delete_when_expired(draft)


def _remove_pods(draft: Draft) -> None:
    scaling.remove_unwanted(draft)
    keep_failed_pods.delete_excess(draft)
    terminating_timeout.delete_lost_pods(draft)


def _step_aside(draft: Draft) -> None:
    """The garbage collector deals with a deleted Job's pods. We only must not hold them up."""
    ownership.release_all(draft)
    if not (draft.job.unreadable or draft.job.status.outcome):
        counting.count_released(draft)
        status.write_while_deleting(draft)
