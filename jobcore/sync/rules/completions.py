"""spec.completions and parallelism: how many pods run at once, and how many must succeed.

A Job with no completions is a work queue. After its first success, its pods run on unreplaced.
"""

from jobcore.model.spec import JobSpec
from jobcore.sync.facts import Facts
from jobcore.sync.tally import Tally
from jobcore.sync.verdict import Verdict

_REACHED = Verdict(True, "CompletionsReached", "Reached expected number of succeeded pods")


def pods_wanted(facts: Facts) -> int:
    spec = facts.spec
    if spec.suspend:
        return 0
    successes = facts.counts.successes(spec)
    if spec.completions is None:
        return len(facts.pods.active) if successes else spec.parallelism
    return max(0, min(spec.parallelism, spec.completions - successes))


def verdict(spec: JobSpec, tally: Tally, running: bool) -> Verdict | None:
    successes, needed = tally.successes(spec), spec.completions
    done = successes > 0 and not running if needed is None else successes >= needed
    return _REACHED if done else None
