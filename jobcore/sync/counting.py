"""Where successes and failures are counted, each exactly once.

A pod's result takes three syncs: it is recorded in the Job, its finalizer is released, and its
UID moves from status.uncountedTerminatedPods into a counter. A success of an Indexed Job is
recorded in completedIndexes instead, where a repeat does no harm.
"""

from collections.abc import Collection, Sequence

from jobcore.model.pod import Pod
from jobcore.model.status import JobStatus
from jobcore.model.values import evolve
from jobcore.sync.explain import describe_failure
from jobcore.sync.facts import Facts, Observed
from jobcore.sync.ledger import overflow, repair
from jobcore.sync.rules import (
    avoid_failed_nodes,
    backoff_limit_per_index,
    bad_annotation,
    completed_indexes,
    max_ignored_failures,
    oom_memory,
    pending_timeout,
    pod_failure_policy,
    pod_replacement,
    retry_delay,
    terminating_timeout,
)
from jobcore.sync.tally import Tally, TallyBuilder, lowest_succeeded


def count(observed: Observed) -> Facts:
    """Work out what the Job's counts are once every result in sight is entered."""
    job, status, held_by = observed.job, with_released_counted(observed), None
    if job.settings:
        held_by = bad_annotation.fault(job)
        status = completed_indexes.entered(observed, status, held_by)
    status = backoff_limit_per_index.with_failed_indexes_field(job.spec, status)
    earlier = _caught_up(observed, Tally(status, job.ledger))
    results = observed.pods.ended and [
        pod
        for pod in observed.pods.ended
        if pod_replacement.has_result(observed, pod)
        and not bad_annotation.postpones_count(observed, pod)
    ]
    counts = with_results(observed, earlier, results)
    return Facts.of(observed, held_by, results, earlier, counts)


def with_released_counted(observed: Observed) -> JobStatus:
    """The stored status, with the pods that have been released moved into the counters."""
    status = observed.job.status
    if not (status.uncounted_succeeded or status.uncounted_failed):
        return status
    return moved_to_counters(status, {pod.uid for pod in observed.pods.own if pod.tracked})


def moved_to_counters(status: JobStatus, except_uids: Collection[str] = ()) -> JobStatus:
    succeeded = tuple(uid for uid in status.uncounted_succeeded if uid in except_uids)
    failed = tuple(uid for uid in status.uncounted_failed if uid in except_uids)
    return evolve(
        status,
        succeeded=status.succeeded + len(status.uncounted_succeeded) - len(succeeded),
        failed=status.failed + len(status.uncounted_failed) - len(failed),
        uncounted_succeeded=succeeded,
        uncounted_failed=failed,
    )


def with_results(observed: Observed, base: Tally, pods: Sequence[Pod]) -> Tally:
    """The counts plus these pods, which ended by themselves or were deleted by others."""
    if not pods:
        return base
    tally, now = TallyBuilder(observed.job, base), observed.now
    # Times are in whole seconds. In a tie the success comes last, and resets the delay.
    ordered = sorted(pods, key=lambda pod: (pod.end_time(now), pod.phase == "Succeeded", pod.name))
    for pod in repair.in_order_of_attempt(tally.spec, ordered):
        tally.use_up_name_of(pod)
        if pod.phase == "Succeeded":
            _count_success(tally, pod)
        else:
            _count_failure(observed, tally, pod)
    overflow.note_ignored_by_uid(tally)
    return tally.build()


def _count_success(tally: TallyBuilder, pod: Pod) -> None:
    retry_delay.reset(tally)
    if tally.spec.indexed and pod.index is not None:
        tally.completed_indexes.add(pod.index)
    else:
        tally.succeeded.append(pod.uid)


def _count_failure(observed: Observed, tally: TallyBuilder, pod: Pod) -> None:
    action = max_ignored_failures.apply(tally, pod_failure_policy.match(observed, pod).action)
    oom_memory.note_failure(tally, pod)
    avoid_failed_nodes.note_failure(tally, pod)
    pending_timeout.note_failure(tally, pod)
    ended_at = int(pod.end_time(observed.now))
    if pod.index is not None and tally.spec.backoff_limit_per_index is not None:
        fails_index = _count_against_index(tally, pod, pod.index, action, ended_at)
        # Once an index has failed, a failure that is retried is not what ends the Job.
        is_culprit = fails_index or not (tally.failed_indexes or tally.base.status.failed_indexes)
    else:
        retry_delay.lengthen(tally, ended_at)
        is_culprit = True
    if action == "Ignore":
        tally.ignored.append(pod)
        return
    tally.failed.append(pod.uid)
    if is_culprit:
        tally.last_failure = describe_failure(pod, lost=terminating_timeout.is_lost(observed, pod))


def _count_against_index(
    tally: TallyBuilder, pod: Pod, index: int, action: str, ended_at: int
) -> bool:
    """Returns whether this failure fails the index."""
    if not tally.is_open(index) or index in tally.failed_indexes:  # As an adopted pod's can be.
        repair.write_off(tally, action != "Ignore")
        return False
    repair.take_counts_from(tally, pod, index)
    is_over_limit = backoff_limit_per_index.count_failure(tally, index, action, ended_at)
    if not (is_over_limit or (action != "Ignore" and repair.all_retries_are_spent(tally))):
        return False
    tally.failed_indexes.add(index)
    oom_memory.note_failed_index(tally, index)
    return True


def _caught_up(observed: Observed, stored: Tally) -> Tally:
    """Use up the names that have no result to give, and forget indexes that were scaled away."""
    pods, taken = observed.pods, observed.writes.taken
    scaled_down = observed.spec.indexed and _was_scaled_down(observed, stored)
    if not (pods.missing_from_ledger or pods.out_of_range or taken or scaled_down):
        return stored
    tally = TallyBuilder(observed.job, stored)
    if scaled_down:
        tally.records = {index: row for index, row in tally.records.items() if tally.is_open(index)}
        repair.write_off_all(tally)
    for slot in sorted(taken):
        tally.use_up(*slot)
    tally.uids += [pod.uid for pod in pods.out_of_range]
    repair.rebuild_from_pods(observed, tally)
    return tally.build()


def _was_scaled_down(observed: Observed, stored: Tally) -> bool:
    status, spec = stored.status, observed.spec
    failed = status.failed_indexes.stop if status.failed_indexes else 0
    highest = max(status.completed_indexes.stop, failed, max(stored.ledger.indexes, default=-1) + 1)
    succeeded = max(lowest_succeeded(spec, status), len(status.completed_indexes))
    return status.succeeded > succeeded or highest > (spec.completions or 0)
