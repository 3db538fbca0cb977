"""Living with a ledger that does not fit in its Job.

What does not fit stays in the controller's memory. A controller that restarts must rebuild that
part from pods, so those pods are kept. A second controller cannot be told of that part at all.
"""

from collections.abc import Collection, Sequence

from jobcore.job import Job
from jobcore.model.ledger import EMPTY_LEDGER, MAX_BYTES, NEW_INDEX, Ledger
from jobcore.model.names import Slot
from jobcore.model.pod import Pod
from jobcore.model.values import evolve
from jobcore.sync.actions import WriteStatus
from jobcore.sync.facts import Facts, Observed
from jobcore.sync.pods import used_up_test
from jobcore.sync.rules import keep_failed_pods, pod_replacement
from jobcore.sync.state import WriteMemory
from jobcore.sync.tally import Tally, TallyBuilder


def to_remember(ledger: Ledger) -> Ledger:
    """What the next sync will have of it: every index, but no more names than can be stored."""
    return ledger.trimmed()


def to_write(facts: Observed, tally: Tally) -> Ledger:
    """The ledger to remember, with the UIDs of the recorded pods that a rising floor would hide.

    A name below the floor says nothing, and an ignored failure is not listed in the status either.
    """
    status, ledger = tally
    kept = to_remember(ledger)
    if kept.floor == ledger.floor:
        return kept
    listed = {*status.uncounted_succeeded, *status.uncounted_failed, *kept.uids}
    passed = ledger.used.between(ledger.floor, kept.floor)
    unlisted = (pod for pod in facts.pods.own if pod.tracked and pod.uid not in listed)
    hidden = (pod.uid for pod in unlisted if pod.ordinal is not None and pod.ordinal in passed)
    return to_remember(evolve(kept, uids=(*kept.uids, *hidden)))


def text_to_store(job: Job, ledger: Ledger) -> object:
    """None for no ledger. Text that says the same is kept as it is, even if we cannot read it."""
    if ledger is not job.stored_ledger:
        ledger = ledger.capped(job.ledger_room)
    if ledger == _stored(job):
        return job.kind.read_status(job.source)[1]
    return None if ledger is EMPTY_LEDGER else ledger.dump(job.uid)


def changes_stored_job(write: WriteStatus) -> bool:
    """False if all its news does not fit. It is still sent, to test the Job's resourceVersion."""
    job = write.job
    return (write.status, write.ledger.capped(job.ledger_room)) != (job.status, _stored(job))


def safe_to_record(facts: Facts, pods: Sequence[Pod]) -> Sequence[Pod]:
    """A failed pod whose index does not fit keeps its finalizer until its replacement exists.

    The replacement's annotations then carry the index's failures.
    """
    ledger = facts.counts.ledger
    if facts.spec.backoff_limit_per_index is None or ledger.indexes_fit(facts.job.ledger_room):
        return pods
    left_out = ledger.indexes.keys() - _stored(facts.job).indexes.keys()
    latest: dict[int | None, int] = {}
    for pod in facts.pods.own:
        latest[pod.index] = max(latest.get(pod.index, -1), pod.ordinal or 0)

    def is_only_evidence(pod: Pod) -> bool:
        known = facts.earlier_counts.ledger.indexes.get(pod.index or 0, NEW_INDEX)
        if known.attempts > (pod.ordinal or 0):
            return (
                False  # This write uses up a later name, after which the pod would seem recorded.
            )
        return pod.index in left_out and pod.ordinal == latest[pod.index]

    # A pod that still holds its slot, as a lost pod does, would wait for its replacement for ever.
    holders = {pod.uid for pod in pod_replacement.slot_holders(facts)}
    return [pod for pod in pods if pod.uid in holders or not is_only_evidence(pod)]


def not_needed_for_repair(facts: Observed, pods: Sequence[Pod]) -> Sequence[Pod]:
    """Those of these failed pods that can be deleted without losing what the stored ledger lacks.

    For an index that has no room, a repair needs its latest attempt, and the latest in which each
    container ran out of memory. With no ledger at all, the ignored failures need every pod.
    """
    job = facts.job
    if job.status.verdict:
        return pods
    if job.stored_ledger is None and job.policy.max_ignored_failures is not None:
        return []
    stored = _stored(job)
    is_stored = used_up_test(evolve(job, ledger=stored))
    failed = sorted(keep_failed_pods.failed_pods(facts), key=lambda pod: pod.ordinal or 0)
    latest = {
        (pod.index, pod.oom_killed): pod.uid
        for pod in failed
        if pod.ordinal is not None
        and pod.ordinal >= stored.floor
        and not is_stored(pod.index, pod.ordinal)
    }
    needed = set(latest.values())
    return [pod for pod in pods if pod.uid not in needed]


def note_ignored_by_uid(tally: TallyBuilder) -> None:
    """An ignored failure is not in the status. If its index has no room, its UID must record it."""
    if tally.ignored:
        records = tally.open_records()
        left_out = records.keys() - Ledger(indexes=records).capped().indexes.keys()
        tally.uids += [pod.uid for pod in tally.ignored if pod.index in left_out]


def must_keep_highest_names(job: Job) -> bool:
    """Whether a scale-down must go by the pods' names, and not by their progress.

    A second controller may remember that the lower names are used up, and be unable to store that.
    It will dismiss those pods, so we must keep the others.
    """
    return job.ledger_room < MAX_BYTES and not job.spec.indexed


def with_new_pods_noted(job: Job, writes: WriteMemory, created: Collection[Slot]) -> WriteMemory:
    """Give up a name that we have now created twice, though we never saw its first pod end.

    A second controller may remember that the name is used up, and be unable to store that. It would
    dismiss each pod that we make under the name, for ever.
    """
    if not (created and writes.ledger) or writes.ledger.whole.fits(job.ledger_room):
        return writes
    made_twice = writes.made.intersection(created)
    return evolve(writes, made=writes.made.union(created), taken=writes.taken | made_twice)


def _stored(job: Job) -> Ledger:
    return job.stored_ledger or EMPTY_LEDGER
