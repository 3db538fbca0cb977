"""What a Job must remember beyond its status: used-up pod names, and what its failures led to.

This is a stored format. docs/ledger.md describes it.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

import orjson
from attrs import field, frozen

from jobcore.model.indexes import NO_INDEXES, IndexSet
from jobcore.model.values import evolve

VERSION = 1
MAX_BYTES = 64 * 1024 - 1
# At their longest, these keep the text within MAX_BYTES, unless it has notes or extras.
MAX_RANGES = 2500
MAX_INDEXES = 900
MAX_UIDS = 100
MAX_FAILURE_TEXT = 400
_NUMBERS = range(10**10)
_KEYS = {
    *("v", "uid", "used", "floor", "indexes", "uids", "streak", "failedAt", "lastFailure"),
    *("notes", "indexNotes"),
}
_notes_of = attrgetter("notes")
_ANY_UID = "0" * 36


class NewerLedger(Exception):
    """A later release wrote the ledger. Guessing at it could start pods twice."""


class IndexRecord(NamedTuple):
    attempts: int = 0  # Every lower ordinal of the index is used up.
    failures: int = 0
    ignored_failures: int = 0
    failed_at: int = 0
    later_columns: tuple[Any, ...] = ()  # Whatever a later release has added to the row.
    notes: Mapping[str, Any] = {}  # As Ledger.notes, for this index.


NEW_INDEX = IndexRecord()


@frozen(slots=False)
class Ledger:
    used: IndexSet = NO_INDEXES  # The used-up ordinals of a Job that is not Indexed.
    floor: int = 0  # Lower ordinals are never created again, and are left out of `used`.
    indexes: Mapping[int, IndexRecord] = field(factory=dict)  # Of unfinished indexes only.
    uids: tuple[str, ...] = ()  # The latest recorded pods whose names were not derived.
    streak: int = 0  # Failures since the last success.
    failed_at: int = 0
    last_failure: str = ""
    # JSON that a rule keeps under a key of its own. The rule must check what it reads back.
    notes: Mapping[str, Any] = field(factory=dict)
    extras: Mapping[str, Any] = field(factory=dict)  # The keys of later releases, kept as they are.

    @classmethod
    def parse(cls, text: object, job_uid: str) -> Ledger:
        """A ledger that is damaged, or was copied from another Job, reads as an empty one."""
        try:
            stored = orjson.loads(text) if isinstance(text, str) else None
            if not isinstance(stored, dict) or stored.get("uid") != job_uid:
                return EMPTY_LEDGER
            if _number(stored["v"]) > VERSION:
                raise NewerLedger(
                    f"The ledger has version {stored['v']}, and this jobcore reads up to version "
                    f"{VERSION}. Run the newer release again to go on with this Job"
                )
            return cls._from_json(stored).capped()
        except (ValueError, TypeError, KeyError, AttributeError):
            return EMPTY_LEDGER

    @classmethod
    def _from_json(cls, stored: dict[str, Any]) -> Ledger:
        floor, index_notes = _number(stored.get("floor", 0)), _notes(stored.get("indexNotes"))
        return cls(
            used=IndexSet.parse(stored.get("used", "")).between(floor, _NUMBERS.stop),
            floor=floor,
            indexes={
                _number(int(index)): _read_row(row, index_notes.get(index))
                for index, row in stored.get("indexes", {}).items()
            },
            uids=tuple(map(str, stored.get("uids", ()))),
            streak=_number(stored.get("streak", 0)),
            failed_at=_number(stored.get("failedAt", 0)),
            last_failure=str(stored.get("lastFailure", "")),
            notes=_notes(stored.get("notes")),
            extras={}
            if stored.keys() <= _KEYS
            else {k: v for k, v in stored.items() if k not in _KEYS},
        )

    def dump(self, job_uid: str) -> str:
        rows = self.indexes.items()
        optional = {
            "used": str(self.used),
            "floor": self.floor,
            "indexes": {str(index): row[:4] + row.later_columns for index, row in rows},
            "uids": self.uids,
            "streak": self.streak,
            "failedAt": self.failed_at,
            "lastFailure": self.last_failure,
            "notes": self.notes,
            "indexNotes": {str(index): row.notes for index, row in rows if row.notes},
        }
        fields = {key: value for key, value in optional.items() if value}
        return orjson.dumps({"v": VERSION, "uid": job_uid, **fields, **self.extras}).decode()

    def trimmed(self) -> Ledger:
        """Cut to the size that a controller keeps in memory, which is with every index."""
        return self._within(MAX_RANGES, len(self.indexes), MAX_UIDS, MAX_FAILURE_TEXT)

    def capped(self, room: int = MAX_BYTES) -> Ledger:
        """Cut to what is stored in so many bytes: if need be, to EMPTY_LEDGER, which is nothing."""
        limits = [MAX_RANGES, MAX_INDEXES, MAX_UIDS, MAX_FAILURE_TEXT]
        ledger = self._within(*limits)
        has_free_form = self.notes or self.extras or any(map(_notes_of, ledger.indexes.values()))
        if room >= MAX_BYTES and not has_free_form:
            return ledger
        while len(ledger.dump(_ANY_UID).encode()) > room:
            if not any(limits):
                return EMPTY_LEDGER
            limits = [limit // 2 for limit in limits]
            ledger = ledger._within(*limits)
        return ledger

    def fits(self, room: int) -> bool:
        return self.capped(room) == self

    def indexes_fit(self, room: int) -> bool:
        """They may, where some other part is cut."""
        return len(self.capped(room).indexes) == len(self.indexes)

    def _within(self, ranges: int, indexes: int, uids: int, characters: int) -> Ledger:
        """Older index records keep their place. Of the rest, the newest stay."""
        ledger, surplus = self, self.used.range_count - ranges
        if surplus > 0:
            floor = self.used.ranges()[surplus][0] if ranges else self.used.stop
            ledger = evolve(ledger, used=self.used.between(floor, _NUMBERS.stop), floor=floor)
        if len(self.indexes) > indexes:
            ledger = evolve(ledger, indexes=dict(islice(self.indexes.items(), indexes)))
        if len(self.uids) > uids:
            ledger = evolve(ledger, uids=self.uids[len(self.uids) - uids :])
        if len(self.last_failure) > characters:
            ledger = evolve(ledger, last_failure=self.last_failure[:characters])
        return ledger


def count_in(notes: Mapping[str, Any], key: str) -> int:
    """A note that should be a count, or 0."""
    value = notes.get(key)
    return value if type(value) is int and value in _NUMBERS else 0


def _read_row(row: list[Any], notes: object) -> IndexRecord:
    attempts, failures, ignored, failed_at = map(_number, [*row, 0, 0, 0, 0][:4])
    return IndexRecord(attempts, failures, ignored, failed_at, tuple(row[4:]), _notes(notes))


def _notes(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else NEW_INDEX.notes


def _number(value: object) -> int:
    if type(value) is not int or value not in _NUMBERS:
        raise ValueError(f"{value!r} is not a count")
    return value


EMPTY_LEDGER = Ledger()
