"""What a Job must remember beyond its status: used-up pod names, and the failures behind a delay.

This is a stored format. docs/ledger.md describes it.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice
from typing import Any, NamedTuple

import orjson
from attrs import evolve, field, frozen

from jobcore.model.indexes import NO_INDEXES, IndexSet

VERSION = 1
# At their longest, these keep the text under 64 KiB.
MAX_RANGES = 2500
MAX_INDEXES = 900
MAX_UIDS = 100
MAX_FAILURE_TEXT = 400
_NUMBERS = range(10**10)
_KEYS = {"v", "uid", "used", "floor", "indexes", "uids", "streak", "failedAt", "lastFailure"}


class NewerLedger(Exception):
    """A later release wrote the ledger. Guessing at it could start pods twice."""


class IndexRecord(NamedTuple):
    attempts: int = 0  # Every lower ordinal of the index is used up.
    failures: int = 0
    ignored_failures: int = 0
    failed_at: int = 0
    later_columns: tuple[Any, ...] = ()  # Whatever a later release has added to the row.


NEW_INDEX = IndexRecord()


@frozen
class Ledger:
    used: IndexSet = NO_INDEXES  # The used-up ordinals of a Job that is not Indexed.
    floor: int = 0  # Lower ordinals are never created again, and are left out of `used`.
    indexes: Mapping[int, IndexRecord] = field(factory=dict)  # Of unfinished indexes only.
    uids: tuple[str, ...] = ()  # The latest recorded pods whose names were not derived.
    streak: int = 0  # Failures since the last success.
    failed_at: int = 0
    last_failure: str = ""
    # Every other key, as JSON. Those of later releases survive a rewrite here.
    extras: Mapping[str, Any] = field(factory=dict, hash=False)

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
        floor = _number(stored.get("floor", 0))
        return cls(
            used=IndexSet.parse(stored.get("used", "")).between(floor, _NUMBERS.stop),
            floor=floor,
            indexes={
                _number(int(index)): _read_row(row)
                for index, row in stored.get("indexes", {}).items()
            },
            uids=tuple(map(str, stored.get("uids", ()))),
            streak=_number(stored.get("streak", 0)),
            failed_at=_number(stored.get("failedAt", 0)),
            last_failure=str(stored.get("lastFailure", "")),
            extras={key: value for key, value in stored.items() if key not in _KEYS},
        )

    def dump(self, job_uid: str) -> str:
        optional = {
            "used": str(self.used),
            "floor": self.floor,
            "indexes": {
                str(index): [*row[:4], *row.later_columns] for index, row in self.indexes.items()
            },
            "uids": self.uids,
            "streak": self.streak,
            "failedAt": self.failed_at,
            "lastFailure": self.last_failure,
        }
        fields = {key: value for key, value in optional.items() if value}
        return orjson.dumps({"v": VERSION, "uid": job_uid, **fields, **self.extras}).decode()

    def capped(self) -> Ledger:
        """Cut to the size that is stored. Older index records keep their place."""
        ranges = self.used.ranges()
        floor = ranges[-MAX_RANGES][0] if len(ranges) > MAX_RANGES else self.floor
        return evolve(
            self,
            used=self.used.between(floor, _NUMBERS.stop),
            floor=floor,
            indexes=dict(islice(self.indexes.items(), MAX_INDEXES)),
            uids=self.uids[-MAX_UIDS:],
            last_failure=self.last_failure[:MAX_FAILURE_TEXT],
        )


def _read_row(row: list[Any]) -> IndexRecord:
    attempts, failures, ignored, failed_at = map(_number, [*row, 0, 0, 0, 0][:4])
    return IndexRecord(attempts, failures, ignored, failed_at, tuple(row[4:]))


def _number(value: object) -> int:
    if type(value) is not int or value not in _NUMBERS:
        raise ValueError(f"{value!r} is not a count")
    return value


EMPTY_LEDGER = Ledger()
