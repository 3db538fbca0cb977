"""For a few small Jobs, a crash before and after each write in turn changes nothing."""

from itertools import count

import pytest
from attrs import evolve

from jobcore_fake import FOREVER, Run
from tests.simulation.run import simulate
from tests.simulation.scenario import JobPlan, Scenario, pod_template
from tests.simulation.settings import Settings


def job(*fates, on_failure="Delete", meddling=(), **spec):
    spec = {"template": pod_template(), "parallelism": 1, "completions": 1, **spec}
    plan = JobPlan("alpha", spec, Settings(on_failure=on_failure), fates)
    return Scenario(seed=0, jobs=(evolve(plan, meddling=meddling),), storm=100)


PAIR = {"parallelism": 2, "completions": 2}
PER_INDEX = {"completionMode": "Indexed", "completions": 2, "backoffLimitPerIndex": 1}
PAUSE = (5, "suspend"), (15, "resume")
# Each with its reason, its counts of succeeded and failed pods, and how many pods are ever made.
CASES = {
    "retry": (job(1, 1, 0), ("CompletionsReached", 1, 2, 3)),
    "custom": (evolve(job(1, backoffLimit=1), custom=True), ("BackoffLimitExceeded", 0, 2, 2)),
    "per-index": (job(1, 1, 0, **PER_INDEX), ("FailedIndexes", 1, 2, 3)),
    "suspend": (job(Run(0, FOREVER), 0, meddling=PAUSE), ("CompletionsReached", 1, 0, 2)),
    "deadline": (
        job(Run(0, FOREVER), activeDeadlineSeconds=20, **PAIR),
        ("DeadlineExceeded", 0, 2, 2),
    ),
    "stop": (
        job(Run(1, 5), Run(0, FOREVER), on_failure="Stop", backoffLimit=0, **PAIR),
        ("BackoffLimitExceeded", 0, 2, 2),
    ),
    "finish": (
        job(Run(1, 5), Run(0, 20), on_failure="Finish", backoffLimit=0, **PAIR),
        ("BackoffLimitExceeded", 1, 1, 2),
    ),
}


@pytest.mark.parametrize("fault", ["crash_before", "crash_after"])
@pytest.mark.parametrize("case", CASES)
def test_a_crash_at_any_write_changes_nothing(case, fault):
    scenario, expected = CASES[case]
    for writes in count():
        result = simulate(evolve(scenario, once=((fault, writes),)))
        if result.violation:
            pytest.fail(result.report(), pytrace=False)
        (story,) = result.jobs
        totals = story.total("succeeded"), story.total("failed"), len(story.pods)
        assert (story.finished["reason"], *totals) == expected, result.report()
        if not result.reached[fault]:
            break
    assert writes > 10
