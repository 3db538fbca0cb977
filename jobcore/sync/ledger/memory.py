"""The ledger as a controller remembers it, which covers for a stored one that is old or too small.

A remembered ledger is believed only if the Job's status has not gone back since.
"""

from __future__ import annotations

from typing import NamedTuple

from attrs import frozen

from jobcore.job import Job
from jobcore.model.ledger import EMPTY_LEDGER, NEW_INDEX, IndexRecord, Ledger, count_in
from jobcore.model.spec import JobSpec
from jobcore.model.status import JobStatus
from jobcore.model.values import evolve
from jobcore.model.wire import Json
from jobcore.sync.actions import WriteStatus
from jobcore.sync.tally import Tally

_NOT_STORED = False  # In place of a text. No Job has this, so the ledger is stored again.


class StatusMark(NamedTuple):
    """How far a Job had got when its ledger was remembered."""

    successes: int
    failures: int
    failing: bool

    @classmethod
    def of(cls, spec: JobSpec, status: JobStatus) -> StatusMark:
        tally, failing = Tally(status, EMPTY_LEDGER), status.condition("FailureTarget")
        return cls(tally.successes(spec), tally.failures, failing is not None)


@frozen(slots=False)
class RememberedLedger:
    whole: Ledger
    text: object  # The Job's text for it: None if there was no room, or _NOT_STORED.
    mark: StatusMark

    def is_stored_in(self, job: Job) -> bool:
        return not job.unreadable and self.text == _text(job, job.source)


def recall(job: Job, remembered: RememberedLedger | None) -> tuple[Job, bool]:
    """The Job with all that is known of its ledger, and whether the ledger needs restoring."""
    if remembered is None or job.unreadable:
        return job, False
    if remembered.whole is job.ledger or remembered.whole == job.ledger:
        return job, False
    mark = StatusMark.of(job.spec, job.status)
    if any(now < then for now, then in zip(mark, remembered.mark, strict=True)):
        return job, False  # Our copy is stale, the Job was scaled down, or etcd was restored.
    if remembered.is_stored_in(job):
        return evolve(job, ledger=remembered.whole), False
    ledger = _merged(job, remembered.whole, others_have_counted=mark != remembered.mark)
    fitted, stored = ledger.capped(job.ledger_room), job.stored_ledger
    needs_restoring = _counts(fitted) != _counts(stored) if stored else fitted != EMPTY_LEDGER
    return evolve(job, ledger=ledger), needs_restoring


def may_need_repair(job: Job, remembered: RememberedLedger | None) -> bool:
    """Whether the stored ledger is one that we have not checked against the failed pods."""
    return not (remembered and remembered.is_stored_in(job))


def after_write(write: WriteStatus, stored: Json) -> RememberedLedger | None:
    if write.job.unreadable:  # Its ledger was never read, so the write has only an empty one.
        return None
    mark = StatusMark.of(write.job.spec, write.status)
    text = _text(write.job, stored) if "metadata" in stored else _NOT_STORED
    return RememberedLedger(write.ledger, text, mark)


def after_read(job: Job, remembered: RememberedLedger | None) -> RememberedLedger | None:
    if job.unreadable:
        return remembered
    job, needs_restoring = recall(job, remembered)
    text = _NOT_STORED if needs_restoring else _text(job, job.source)
    return RememberedLedger(job.ledger, text, StatusMark.of(job.spec, job.status))


def _counts(ledger: Ledger) -> object:
    """The parts that only rise. Comparing only these, two controllers never undo each other."""
    rows = {index: _rising(row) for index, row in ledger.indexes.items()}
    notes = {key: count for key in ledger.notes if (count := count_in(ledger.notes, key))}
    return ledger.used, rows, notes


def _rising(row: IndexRecord) -> tuple[int, int, int]:
    return row.attempts, row.failures, row.ignored_failures


def _text(job: Job, obj: Json) -> object:
    return job.kind.read_status(obj)[1]


def _merged(job: Job, ours: Ledger, *, others_have_counted: bool) -> Ledger:
    """Every name that either ledger has used up, with the rest from the later of the two."""
    stored, tally = job.ledger, Tally(job.status, job.ledger)
    floor = max(stored.floor, ours.floor)
    used = ours.used | stored.used
    # The rows of indexes that were scaled away stay, for counting must see that they have gone.
    rows = {
        index: _later_row(stored.indexes.get(index, NEW_INDEX), ours.indexes.get(index, NEW_INDEX))
        for index in (*stored.indexes, *ours.indexes)
        if not tally.is_finished(index)
    }
    has_new_names = used.between(floor, used.stop) != ours.used.between(floor, used.stop) or any(
        row.attempts > ours.indexes.get(index, NEW_INDEX).attempts for index, row in rows.items()
    )
    stored_is_later = job.stored_ledger is not None and (has_new_names or others_have_counted)
    later, earlier = (stored, ours) if stored_is_later else (ours, stored)
    forgotten = (uid for uid in earlier.uids if uid not in later.uids)
    higher_counts = {
        key: count
        for key in earlier.notes
        if (count := count_in(earlier.notes, key)) > count_in(later.notes, key)
    }
    return evolve(
        later,
        used=used.between(floor, used.stop),
        floor=floor,
        indexes=rows,
        uids=(*forgotten, *later.uids),
        notes={**earlier.notes, **later.notes, **higher_counts},
        extras={**ours.extras, **stored.extras},
    ).trimmed()


def _later_row(stored: IndexRecord, ours: IndexRecord) -> IndexRecord:
    later = max(stored, ours, key=_rising)
    return later._replace(later_columns=stored.later_columns or ours.later_columns)
