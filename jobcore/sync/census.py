"""Sorting pods by what the *stored* Job knows of them. This is a sync's one pass over them all."""

from collections.abc import Iterable

from jobcore.model.job import Job
from jobcore.model.pod import Pod


class Census:
    """A pod is *recorded* once the stored Job has its result, or has no use for one."""

    __slots__ = (
        *("active", "adoptable", "ended", "own", "releasable"),
        *("spent", "strays", "terminating", "unwanted"),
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
        self.spent: list[Pod] = []  # Not live, with nothing left to count, but its name is open.

        selects = job.spec.selector.matches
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
                used_up = is_used_up(job, pod.index, pod.ordinal)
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
                    self.releasable.append(pod)
                if not used_up and pod.ordinal is not None and pod.ordinal >= job.ledger.floor:
                    self.spent.append(pod)


def is_used_up(job: Job, index: int | None, ordinal: int | None) -> bool:
    """Whether the stored Job rules out any further result from a pod in this slot."""
    if not job.spec.indexed:
        return ordinal is not None and ordinal in job.ledger.used
    if index is None or index >= (job.spec.completions or 0):
        return True
    if ordinal is None:  # An adopted pod may fail beside the one that finished its index.
        return False
    record, failed = job.ledger.indexes.get(index), job.status.failed_indexes
    return (
        index in job.status.completed_indexes
        or (failed is not None and index in failed)
        or (record is not None and ordinal < record.attempts)
    )
