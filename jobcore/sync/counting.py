"""Where successes and failures are counted, each exactly once.

A pod's result takes three syncs: it is recorded in the Job, its finalizer is released, and its
UID moves from status.uncountedTerminatedPods into a counter. A success of an Indexed Job is
recorded in completedIndexes instead, where a repeat does no harm. The write that completes a Job
counts its last pods directly, and they are released afterwards.
"""

from collections.abc import Sequence

from jobcore.job import INVALID_SPEC
from jobcore.model.ledger import NEW_INDEX
from jobcore.model.pod import Cause, Pod
from jobcore.model.status import JobStatus
from jobcore.model.values import evolve
from jobcore.sync.draft import Draft
from jobcore.sync.explain import describe_failure
from jobcore.sync.pods import PodStage
from jobcore.sync.rules import (
    avoid_failed_nodes,
    backoff_limit_per_index,
    bad_annotation,
    clock_skew,
    max_ignored_failures,
    oom_memory,
    pending_timeout,
    pod_failure_policy,
    pod_replacement,
    retry_delay,
    terminating_timeout,
)
from jobcore.sync.tally import Tally, TallyBuilder, lowest_succeeded

MAX_UNCOUNTED = 500  # Keeps the status near 20 KB.


def count_results(draft: Draft) -> None:
    """Work out what the Job's counts are once every result in sight is entered."""
    count_released(draft)
    backoff_limit_per_index.prepare_status(draft)
    draft.known = draft.seen = _with_ledger_caught_up(draft)
    if ended := draft.pods[PodStage.ENDED]:
        draft.results = [
            pod
            for pod in ended
            if pod_replacement.has_result(draft, pod)
            and not bad_annotation.postpones_count(draft, pod)
        ]
        draft.seen = with_results(draft, draft.results)


def count_released(draft: Draft) -> None:
    """Move the pods that have been released from the uncounted lists into the counters."""
    if draft.status.uncounted_succeeded or draft.status.uncounted_failed:
        draft.status = _counted(draft.status, {pod.uid for pod in draft.pods.own if pod.tracked})


def _counted(status: JobStatus, tracked: set[str]) -> JobStatus:
    succeeded = tuple(uid for uid in status.uncounted_succeeded if uid in tracked)
    failed = tuple(uid for uid in status.uncounted_failed if uid in tracked)
    return evolve(
        status,
        succeeded=status.succeeded + len(status.uncounted_succeeded) - len(succeeded),
        failed=status.failed + len(status.uncounted_failed) - len(failed),
        uncounted_succeeded=succeeded,
        uncounted_failed=failed,
    )


def with_results(draft: Draft, pods: Sequence[Pod]) -> Tally:
    """The known counts, plus these pods, which ended by themselves or were deleted by others."""
    if not pods:
        return draft.known
    tally = TallyBuilder(draft.job, draft.known)
    # Times are in whole seconds. In a tie the success comes last, and resets the delay.
    ordered = sorted(pods, key=lambda p: (p.end_time(draft.now), p.phase == "Succeeded", p.name))
    for pod in backoff_limit_per_index.in_order_of_attempt(draft, ordered):
        tally.use_up_name_of(pod)
        if pod.phase == "Succeeded":
            _count_success(tally, pod)
        else:
            _count_failure(draft, tally, pod)
    return tally.build()


def _count_success(tally: TallyBuilder, pod: Pod) -> None:
    retry_delay.reset(tally)
    if tally.spec.indexed and pod.index is not None:
        tally.completed_indexes.add(pod.index)
    else:
        tally.succeeded.append(pod.uid)


def _count_failure(draft: Draft, tally: TallyBuilder, pod: Pod) -> None:
    action = max_ignored_failures.apply(tally, pod_failure_policy.match(draft, pod).action)
    _note_for_next_pods(tally, pod)
    pending_timeout.note_failure(tally, pod)
    ended_at = int(pod.end_time(draft.now))
    if backoff_limit_per_index.covers(draft, pod):
        is_culprit = backoff_limit_per_index.count_failure(tally, pod, action, ended_at)
    else:
        retry_delay.lengthen(tally, ended_at)
        is_culprit = True
    if action == "Ignore":
        tally.ignored.append(pod)
        return
    tally.failed.append(pod.uid)
    if is_culprit:
        tally.last_failure = describe_failure(pod, lost=terminating_timeout.is_lost(draft, pod))


def _note_for_next_pods(tally: TallyBuilder, pod: Pod) -> None:
    oom_memory.note_failure(tally, pod)
    avoid_failed_nodes.note_failure(tally, pod)


def record_results(draft: Draft) -> None:
    """Put as many results into this sync's status as one write has room for."""
    if draft.verdict and draft.verdict.success and _all_pods_have_finished(draft):
        _count_directly(draft)
        return
    pods, known = draft.results, draft.known
    if pods and draft.verdict is None:
        pods = backoff_limit_per_index.recordable_when_ledger_is_full(draft, pods)
    if pods and len(pods) > (room := _room(known.status)):
        # Earlier attempts first, since recording one attempt uses up all that came before it.
        pods = sorted(pods, key=lambda pod: (pod.ordinal or 0, pod.index or 0, pod.name))[:room]
    recorded = draft.seen if len(pods) == len(draft.results) else with_results(draft, pods)
    draft.status, draft.ledger = recorded
    if pods:
        clock_skew.warn_of_nodes(draft, pods)

    # If our copy of the Job is stale, a name that we are only now using up was counted already.
    # A deleted or stopped pod counts as failed at once, but may still exit 0, and a stale Job may
    # hide its other result. So create nothing until this status write is accepted.
    stored = draft.job.ledger
    uses_up_names = known.ledger is not stored and draft.ledger_to_keep(known.ledger) != stored
    draft.awaits_write = uses_up_names or any(
        pod.deleting or not pod.finished or _skips_attempt(known, pod) for pod in pods
    )


def _skips_attempt(known: Tally, pod: Pod) -> bool:
    """A failure of a later attempt than the ledger expects shows that the Job may be stale."""
    if pod.index is None or pod.phase == "Succeeded":
        return False
    return (pod.ordinal or 0) > known.ledger.indexes.get(pod.index, NEW_INDEX).attempts


def _all_pods_have_finished(draft: Draft) -> bool:
    pods = draft.pods
    live = pods[PodStage.ACTIVE] or pods[PodStage.UNWANTED] or pods[PodStage.ADOPTABLE]
    return not (live or pods.terminating) and len(draft.results) == len(pods[PodStage.ENDED])


def _count_directly(draft: Draft) -> None:
    """Safe only in the write that completes the Job, since a finished Job counts nothing more."""
    draft.status, draft.ledger = _counted(draft.seen.status, tracked=set()), draft.seen.ledger
    draft.counts_are_final = True


def record_cut_short(draft: Draft, pods: Sequence[Pod]) -> None:
    """Enter pods that the Job's failure ends. They count as failed, but fail no index."""
    draft.retire(pods)
    if not (pods := pods[: _room(draft.status)]):
        return
    tally = TallyBuilder(draft.job, Tally(draft.status, draft.ledger))
    for pod in pods:
        tally.use_up_name_of(pod)
        # It has no reason of its own for failure-rules to match.
        found = pod_failure_policy.match_in_spec(draft, pod)
        if found and max_ignored_failures.apply(tally, found.action) == "Ignore":
            tally.ignored.append(pod)
        elif pod.tracked:
            tally.failed.append(pod.uid)
    draft.status, draft.ledger = tally.build()


def changed_completion_mode(draft: Draft) -> Cause | None:
    """No server stops this change to a custom resource, and it would void the Job's counts."""
    job, indexed = draft.job, draft.spec.indexed
    if not job.kind.is_custom or job.status.outcome:
        return None
    of_other_mode = (
        job.ledger.used if indexed else job.ledger.indexes or job.status.completed_indexes
    )
    named_by_us = (pod for pod in draft.pods.own if pod.ordinal is not None)
    if of_other_mode or any((pod.index is None) == indexed for pod in named_by_us):
        return Cause(INVALID_SPEC, "spec.completionMode cannot change once there are pods")
    return None


def _room(status: JobStatus) -> int:
    """How many more pods one status write can record."""
    return max(0, MAX_UNCOUNTED - len(status.uncounted_succeeded) - len(status.uncounted_failed))


def _with_ledger_caught_up(draft: Draft) -> Tally:
    """Use up the names that have no result to give, and forget indexes that were scaled away."""
    job, pods, taken = draft.job, draft.pods, draft.writes.taken
    stored, out_of_range = Tally(draft.status, job.ledger), pods[PodStage.OUT_OF_RANGE]
    scaled_down = _was_scaled_down(draft)
    if not (pods.missing_from_ledger or out_of_range or taken or scaled_down):
        return stored
    tally = TallyBuilder(job, stored)
    if scaled_down:
        tally.records = {index: row for index, row in tally.records.items() if tally.is_open(index)}
        backoff_limit_per_index.note_scale_down(tally)
    for slot in sorted(taken):
        tally.use_up(*slot)
    tally.uids += [pod.uid for pod in out_of_range]
    for pod in pods.missing_from_ledger:
        tally.use_up(pod.index, pod.ordinal or 0)
        if backoff_limit_per_index.covers(draft, pod):
            action = pod_failure_policy.match(draft, pod).action
            backoff_limit_per_index.recover_counts(draft, tally, pod, action)
        if pod.phase == "Failed" and not pod.dismissed:
            _note_for_next_pods(tally, pod)
    if pods.missing_from_ledger:
        max_ignored_failures.recover_count(draft, tally)
    return tally.build()


def _was_scaled_down(draft: Draft) -> bool:
    if not draft.spec.indexed:
        return False
    status, records = draft.status, draft.job.ledger.indexes
    failed = status.failed_indexes.stop if status.failed_indexes else 0
    highest = max(status.completed_indexes.stop, failed, max(records, default=-1) + 1)
    succeeded = max(lowest_succeeded(draft.spec, status), len(status.completed_indexes))
    return status.succeeded > succeeded or highest > (draft.spec.completions or 0)
