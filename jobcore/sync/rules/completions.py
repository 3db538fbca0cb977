"""spec.completions and parallelism: how many pods run at once, and how many must succeed.

A Job with no completions is a work queue. After its first success, its pods run on unreplaced.
"""

from jobcore.sync.draft import Draft, Verdict
from jobcore.sync.pods import PodStage
from jobcore.sync.tally import Tally

_REACHED = Verdict(True, "CompletionsReached", "Reached expected number of succeeded pods")


def pods_wanted(draft: Draft) -> int:
    spec = draft.spec
    if spec.suspend:
        return 0
    successes = draft.seen.successes(spec)
    if spec.completions is None:
        return len(draft.pods[PodStage.ACTIVE]) if successes else spec.parallelism
    return max(0, min(spec.parallelism, spec.completions - successes))


def verdict(draft: Draft, tally: Tally, running: bool) -> Verdict | None:
    successes, needed = tally.successes(draft.spec), draft.spec.completions
    done = successes > 0 and not running if needed is None else successes >= needed
    return _REACHED if done else None
