"""Sorting pods by what the *stored* Job knows of them. This is a sync's one pass over them all."""

from collections.abc import Callable, Iterable

from jobcore.job import Job
from jobcore.model.indexes import NO_INDEXES
from jobcore.model.pod import Pod


class Census:
    """A pod is *recorded* once the stored Job has its result, or has no use for one."""

    __slots__ = (
        *("active", "adoptable", "ended", "own", "releasable"),
        *("shed", "spent", "strays", "terminating", "unwanted"),
    )

    def __init__(self, job: Job, pods: Iterable[Pod]) -> None:
        self.adoptable: list[Pod] = []
        self.strays: list[Pod] = []  # Owned, but no longer selected.
        self.own: list[Pod] = []  # Owned and selected: all of the pods below.
        self.active: list[Pod] = []  # Live, and not recorded.
        self.unwanted: list[Pod] = []  # Live, but recorded: it landed late, or its Job failed.
        self.terminating: list[Pod] = []  # On its way out. It may be in one list below as well.
        self.ended: list[Pod] = []  # Not live, and tracked until it is recorded.
        self.releasable: list[Pod] = []  # Not live, still tracked, and recorded.
        self.shed: list[Pod] = []  # Not live, and tracked until the Job confirms its index is gone.
        self.spent: list[Pod] = []  # Not live, with nothing left to count, but its name is open.

        selects, is_used_up = job.spec.selector.matches, used_up_test(job)
        known = {*job.status.uncounted_succeeded, *job.status.uncounted_failed, *job.ledger.uids}
        for pod in pods:
            if pod.owner is None:
                if not pod.deleting and pod.namespace == job.namespace and selects(pod.labels):
                    self.adoptable.append(pod)
            elif pod.owner.uid != job.uid:
                continue
            elif not selects(pod.labels):
                self.strays.append(pod)
            else:
                self.own.append(pod)
                used_up = is_used_up(pod.index, pod.ordinal)
                recorded = used_up or pod.uid in known
                if pod.live:
                    (self.unwanted if recorded else self.active).append(pod)
                    continue
                if not pod.finished:
                    self.terminating.append(pod)
                if pod.tracked and not recorded:
                    self.ended.append(pod)
                    continue
                if pod.tracked:
                    unconfirmed = pod.uid not in known and _is_out_of_range(job, pod)
                    (self.shed if unconfirmed else self.releasable).append(pod)
                if not used_up and pod.ordinal is not None and pod.ordinal >= job.ledger.floor:
                    self.spent.append(pod)


def _is_out_of_range(job: Job, pod: Pod) -> bool:
    """A Job that has shed the index looks the same as a stale copy of one that has gained it."""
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
