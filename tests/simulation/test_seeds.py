"""A fixed share of the seeds, and the proof that they reach what they are meant to."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from jobcore_fake.faults.values import FAULTS
from tests.simulation.run import simulate
from tests.simulation.scenario import from_seed

SEEDS = range(300)
OUTCOMES = (
    *("Complete Job", "Failed Job", "Complete BatchJob", "Failed BatchJob"),
    *("CompletionsReached", "SuccessPolicy", "BackoffLimitExceeded", "DeadlineExceeded"),
    *("PodFailurePolicy", "FailedIndexes", "MaxFailedIndexesExceeded"),
    *("Waiting Backoff", "Waiting FailedCreate", "Waiting InvalidAnnotation"),
    *("Waiting ImagePullBackOff", "Waiting Unschedulable"),
    *("create", "release", "delete", "stop", "dismiss", "prune", "adopt", "disown", "expired"),
    *("refused create 409", "refused update_status 409", "refused patch 409", "refused delete 409"),
    *("second run", "pod after the end", "repeated sync failure", "candidate"),
    *("Waiting ReplacingTooFast", "Waiting PodNotTerminating", "Cancelled"),
    *("force", "more memory", "node avoided"),
    *("past MAX_RANGES", "past MAX_INDEXES", "past MAX_UIDS"),
)


def test_every_seed_keeps_the_promises_and_together_they_reach_everything():
    reached = set()
    for seed in SEEDS:
        result = simulate(from_seed(seed))
        if result.violation:
            pytest.fail(result.report(), pytrace=False)
        reached |= result.reached.keys()
    assert [name for name in (*FAULTS, *OUTCOMES) if name not in reached] == []


def test_a_seed_gives_the_same_trace_whatever_the_hash_seed():
    program = (
        "from tests.simulation.run import simulate\n"
        "from tests.simulation.scenario import from_seed\n"
        "for seed in range(25): print(simulate(from_seed(seed)).report())"
    )
    first, second = (
        subprocess.run(
            [sys.executable, "-c", program],
            cwd=Path(__file__).parents[2],
            env={**os.environ, "PYTHONHASHSEED": hash_seed},
            capture_output=True,
            text=True,
            check=True,
        ).stdout.splitlines()
        for hash_seed in ("1", "2")
    )
    assert sum(" fault " in line for line in first) > 100
    assert first == second
