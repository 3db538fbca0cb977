"""The stages of a pod's life, and the sorting of a Job's pods into them.

A pod's stage follows from the pod, the Job's stored status and its ledger, and never from what this
sync decides. A pod is *live* until it has finished or been deleted, stopped or dismissed. It is
*tracked* until we have released it. It is *recorded* once the Job has its result, or has no use
for one.

    From          When                                       By                  To
    (none)        a slot is free                             CreatePod           ACTIVE
    ADOPTABLE     the Job is unfinished                      AdoptPod            ACTIVE, ENDED
    ACTIVE        it finishes, is deleted or times out       its node, StopPod   ENDED
    ACTIVE        the Job has no more use for it             DismissPod          RELEASED
    ACTIVE        the Job fails, or its index is finished    WriteStatus         UNWANTED
    UNWANTED      the Job has failed                         DeletePod, StopPod  RECORDED
    UNWANTED      the Job has not failed                     DismissPod          RELEASED
    ENDED         its result is final                        WriteStatus         RECORDED
    ENDED         the Job is scaled down below its index     the Job's owner     OUT_OF_RANGE
    OUT_OF_RANGE  at once                                    WriteStatus         RECORDED
    RECORDED      at once                                    ReleasePod          RELEASED
    any           its labels leave the selector              anyone              UNSELECTED
    UNSELECTED    at once                                    DisownPod           (none)

The status write after a pod's release moves it from uncountedTerminatedPods into a counter.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

from jobcore.job import Job
from jobcore.model.indexes import NO_INDEXES
from jobcore.model.pod import Pod


class JobPods(NamedTuple):
    """The pods at each stage. Sorting them is a sync's one pass over them all."""

    adoptable: Sequence[Pod]  # It matches the selector, and has no controller.
    active: Sequence[Pod]  # Live, and not recorded.
    unwanted: Sequence[Pod]  # Live, but recorded: it was created late, or its Job has failed.
    ended: Sequence[Pod]  # Not live, and tracked until it is recorded.
    out_of_range: Sequence[Pod]  # Ended, and its index is >= completions after a scale-down.
    recorded: Sequence[Pod]  # Not live, and recorded, but still tracked.
    released: Sequence[Pod]  # Not live, and not tracked.
    unselected: Sequence[Pod]  # It is the Job's, but no longer matches the selector.
    # These three cut across the stages.
    own: Sequence[Pod]  # Owned and selected.
    terminating: Sequence[Pod]  # Not live, but with no final phase yet.
    missing_from_ledger: Sequence[Pod]  # Past ENDED, but its name is not used up.

    @classmethod
    def of(cls, job: Job, pods: Iterable[Pod]) -> Self:
        lists: tuple[list[Pod], ...] = [], [], [], [], [], [], [], [], [], [], []
        adoptable, active, unwanted, ended, out_of_range, recorded, released = lists[:7]
        unselected, own, terminating, missing_from_ledger = lists[7:]
        selects, is_used_up = job.spec.selector.matches, used_up_test(job)
        uids = {*job.status.uncounted_succeeded, *job.status.uncounted_failed, *job.ledger.uids}
        selected_labels = None  # A Job's pods mostly share one mapping.
        for pod in pods:
            if pod.owner is None:
                if is_adoptable(job, pod):
                    adoptable.append(pod)
                continue
            if pod.owner.uid != job.uid or (pod.status_field is not None and not job.owns(pod)):
                continue
            if pod.labels is not selected_labels and not selects(pod.labels):
                unselected.append(pod)
                continue
            selected_labels = pod.labels
            own.append(pod)
            used_up = is_used_up(pod.index, pod.ordinal)
            is_recorded = used_up or pod.uid in uids or pod.dismissed
            if pod.live:
                (unwanted if is_recorded else active).append(pod)
                continue
            if not (pod.finished or _is_given_up(job, pod)):
                terminating.append(pod)
            if not pod.tracked:
                released.append(pod)
            elif not is_recorded:
                ended.append(pod)
                continue
            elif pod.uid not in uids and _is_out_of_range(job, pod):
                out_of_range.append(pod)
            else:
                recorded.append(pod)
            if not used_up and pod.ordinal is not None and pod.ordinal >= job.ledger.floor:
                missing_from_ledger.append(pod)
        return cls._make(lists)


def _is_given_up(job: Job, pod: Pod) -> bool:
    """Under terminating-timeout we have done all we can. Only another's finalizer keeps the pod."""
    return pod.force_deleted and not pod.tracked and job.policy.terminating_timeout is not None


def is_adoptable(job: Job, pod: Pod) -> bool:
    """A dismissed pod is as good as deleted, though the Job that dismissed it has gone."""
    if pod.owner or pod.deleting or pod.dismissed or pod.namespace != job.namespace:
        return False
    return job.spec.selector.matches(pod.labels)


def _is_out_of_range(job: Job, pod: Pod) -> bool:
    """Our copy of the Job may instead be older than a scale-up. Only a status write can tell."""
    return job.spec.indexed and pod.index is not None and pod.index >= (job.spec.completions or 0)


def used_up_test(job: Job) -> Callable[[int | None, int | None], bool]:
    """Tells, by index and ordinal, whether the stored Job rules out any result from a pod."""
    status, ledger, completions = job.status, job.ledger, job.spec.completions or 0
    if not job.spec.indexed:
        used, stop = ledger.used, ledger.used.stop
        return lambda _, ordinal: ordinal is not None and ordinal < stop and ordinal in used
    completed, failed = status.completed_indexes, status.failed_indexes or NO_INDEXES
    stop, records = max(completed.stop, failed.stop), ledger.indexes

    def is_used_up(index: int | None, ordinal: int | None) -> bool:
        if index is None or index >= completions:
            return True
        if ordinal is None:  # An adopted pod may fail beside the one that finished its index.
            return False
        if index < stop and (index in completed or index in failed):
            return True
        return index in records and ordinal < records[index].attempts

    return is_used_up
