"""Each recovery rule's example, run by the command that it opens with."""

import re
from pathlib import Path

import pytest
import yaml

EXAMPLES = Path(__file__).parents[3] / "examples" / "jobs"
SHOWN = {
    "terminating-timeout": (
        0,
        "1s  node fake-node died",
        "5m51s  pod terminating-timeout-xccmr: disrupted (DeletionByTaintManager",
        "8m21s  pod terminating-timeout-xccmr: removed, though node fake-node never reported",
        "Complete with 1 succeeded, 1 failed",
    ),
    "failure-rules": (1, "OutOfcpu", "OutOfcpu", "1 failed (PodFailurePolicy", "3 pods remain"),
    "max-ignored-failures": (1, "2 failed (BackoffLimitExceeded", "4 pods remain"),
    "oom-memory": (0, "OOMKilled", "limit of 128Mi", "OOMKilled", "limit of 256Mi", "Succeeded"),
    "avoid-failed-nodes": (0, "on node fake-node\n", "on node fake-node-2\n", "1 failed"),
    "cancel": (1, "1m30s  job cancel: Failed", "(Cancelled", "2 pods remain"),
    "completed-indexes": (0, "index 3", "index 5", "with 6 succeeded", "2 pods remain"),
    "ttl-by-outcome": (1, "24h1s  job ttl-by-outcome: deleted", "after 1s; no pods remain"),
}


def example(name, **annotations):
    manifest = yaml.safe_load((EXAMPLES / f"{name}.yaml").read_text())
    manifest["metadata"]["annotations"] = {
        f"jobcore.dev/{key.replace('_', '-')}": value for key, value in annotations.items()
    }
    return manifest


@pytest.mark.parametrize("name", SHOWN)
def test_an_example_shows_its_rule(simulate, name):
    path, (status, *phrases) = EXAMPLES / f"{name}.yaml", SHOWN[name]
    (flags,) = re.findall(rf"jobcore simulate examples/jobs/{name}.yaml(.*)", path.read_text())
    result = simulate(path, *flags.split())
    assert (result.status, result.err) == (status, "")
    assert re.search(".*".join(map(re.escape, phrases)), result.out, re.DOTALL), result.out


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("terminating-timeout", 3, "Terminating"),
        ("oom-memory", 1, "7 failed"),
        ("avoid-failed-nodes", 1, "7 failed"),
    ],
)
def test_without_its_rule_the_job_does_not_recover(simulate, name, status, words):
    result = simulate(example(name), "--nodes", "2")
    assert result.status == status
    assert words in result.out


def test_a_flag_sets_a_rule_too(simulate):
    flags = "--oom-memory-factor", "4", "--oom-memory-max", "1Gi"
    assert "1 succeeded, 1 failed" in simulate(example("oom-memory"), *flags).out


def test_many_ignored_failures_are_not_taken_for_endless_ones(simulate):
    result = simulate(example("max-ignored-failures"), "--max-ignored-failures", "70")
    assert (result.status, "72 pods remain" in result.out) == (1, True)


def test_endless_retries_are_blamed_on_the_rule_that_ignores(simulate):
    result = simulate(example("ttl-by-outcome", failure_rules="Error=Ignore"), "--exit-codes", "1")
    assert (result.status, "Ignore rule" in result.err) == (3, True)


def test_a_late_cancel_does_nothing(simulate):
    result = simulate(EXAMPLES / "ttl-by-outcome.yaml", "--cancel-at", "30s")
    assert (result.status, "cancel" in result.out) == (0, False)


@pytest.mark.parametrize(
    "annotation", [{"completed_indexes": "6"}, {"failure_rules": "Error=FailIndex"}]
)
def test_an_annotation_that_does_not_fit_the_spec_is_bad_input(simulate, annotation):
    result = simulate(example("completed-indexes", **annotation))
    assert (result.status, result.out) == (2, "")
    assert next(iter(annotation)).replace("_", "-") in result.err
