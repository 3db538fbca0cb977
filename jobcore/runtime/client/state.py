"""What one call of a reconcile function leaves for the next call on the same object."""

from collections.abc import Iterator
from hashlib import sha256
from itertools import chain, count

from attrs import Factory, define

from jobcore.runtime.objects import ObjectKey

# This many runs in a row, each caused only by the run before, count as a hot loop.
HOT_LOOP_RUNS = 500
# The API server's own alphabet and lengths for generateName.
_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
_SUFFIX_LENGTH, _LONGEST_PREFIX = 5, 58


@define
class ReconcileState:
    """Losing it is safe: a new process starts from a fresh list, and generates the same names."""

    # Objects to read from the server before the next call, because a write to them failed.
    stale: dict[ObjectKey, None] = Factory(dict)
    # Creates that got no clear answer and may still land, each with its generateName.
    unanswered: dict[ObjectKey, str] = Factory(dict)
    # The resourceVersions that the last run wrote, and those of the changes that enqueued the next.
    written: set[str] = Factory(set)
    woken_by: set[str] = Factory(set)
    requeued_at_once: bool = False
    self_caused_runs: int = 0
    last_write: str = ""  # For the error about a hot loop: the object, and the line that wrote it.

    def start_run(self) -> None:
        only_own_changes = self.woken_by <= self.written
        if only_own_changes and (self.woken_by or self.requeued_at_once):
            self.self_caused_runs += 1
        else:
            self.self_caused_runs, self.last_write = 0, ""
        self.written, self.woken_by, self.requeued_at_once = set(), set(), False

    @property
    def is_empty(self) -> bool:
        return not (self.stale or self.unanswered or self.written or self.requeued_at_once)

    def generated_names(self, prefix: ObjectKey, owner_uid: str) -> Iterator[str]:
        """Names for a generateName, which is `prefix.name`. The names of unanswered creates lead.

        The server would pick a random name, and a repeated create would make a second object. This
        series is the same in every process, so the server refuses the repeat.
        """
        unanswered = [
            key.name
            for key, generate_name in self.unanswered.items()
            if key._replace(name=generate_name) == prefix
        ]
        series = (_generated_name(prefix.name, owner_uid, number) for number in count())
        return chain(unanswered, (name for name in series if name not in unanswered))


def _generated_name(prefix: str, owner_uid: str, number: int) -> str:
    digest = sha256(f"{owner_uid} {prefix} {number}".encode(errors="replace")).digest()
    suffix = "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in digest[:_SUFFIX_LENGTH])
    return prefix[:_LONGEST_PREFIX] + suffix
