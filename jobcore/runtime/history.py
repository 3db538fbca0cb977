"""What one run of a reconciler leaves for the next run on the same object."""

from attrs import Factory, define

from jobcore.runtime.triggers import ObjectKey

# So many runs in a row, each caused only by the one before, count as a loop that never rests.
RESTLESS_RUNS = 500


class NeverRests(Exception):
    """A reconciler keeps waking itself."""


@define
class RunHistory:
    """Losing it is safe: a new process starts from a fresh list, and generates the same names."""

    # Objects whose write failed in a way that shows, or may mean, that the cache is behind.
    stale: dict[ObjectKey, None] = Factory(dict)
    # Creates with no clear answer, which may still land, and the generateName of each.
    unanswered: dict[ObjectKey, str] = Factory(dict)
    # The resourceVersions that the last run wrote, and those of the changes that woke the next.
    written: set[str] = Factory(set)
    woken_by: set[str] = Factory(set)
    asked_to_repeat: bool = False
    self_caused_runs: int = 0
    last_write: str = ""  # Its object and line of code, noted only just before NeverRests.

    def start_run(self) -> None:
        only_own_changes = self.woken_by <= self.written
        self_caused = only_own_changes and (self.woken_by or self.asked_to_repeat)
        self.self_caused_runs = self.self_caused_runs + 1 if self_caused else 0
        self.written, self.woken_by, self.asked_to_repeat = set(), set(), False
        if not self_caused:
            self.last_write = ""

    @property
    def is_restless(self) -> bool:
        return self.self_caused_runs >= RESTLESS_RUNS

    @property
    def is_empty(self) -> bool:
        return not (self.stale or self.unanswered or self.written or self.asked_to_repeat)
