"""Unmodified kube-controller-manager against the fake. `make test-tools` runs these."""

from collections import Counter

import pytest

from tests.fake.server.harness import JOBS, PODS, job, outcome, serving, watch
from tests.support.control_plane import LATEST, assets_of
from tools import slow_store

GO = slow_store.go_controller(assets_of(LATEST) / "kube-controller-manager")
RULE = {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [1]}}
# What a real server refuses too: writes from a stale cache, and the status that this controller
# sends during a retry delay, which has no active pods. The last request may be cut off.
EXPECTED = ("-> 409", "cannot set more ready pods than active", "-> ---")
# Each Job's first run fails. For each Job: its outcome, and the pods that succeed and that fail.
CASES = {
    "retried": ({}, ("Complete", 1, 1)),
    "wide": ({"completions": 12, "parallelism": 4}, ("Complete", 12, 1)),
    "indexed": (
        {"completions": 5, "parallelism": 5, "completionMode": "Indexed"},
        ("Complete", 5, 1),
    ),
    "exhausted": ({"backoffLimit": 0}, ("Failed", 0, 1)),
    "policy": ({"podFailurePolicy": {"rules": [RULE]}}, ("Failed", 0, 1)),
}


def test_it_runs_jobs_with_exact_counts_when_the_fake_has_no_controller(tmp_path):
    kubeconfig, ended = tmp_path / "config", {}
    with serving(kubeconfig, "--no-controller", "--exit-codes=1,0") as (process, http):
        for name, (spec, _) in CASES.items():
            http.post(JOBS, json=job(name, **spec)).raise_for_status()
        assert http.get(PODS).json()["items"] == []
        http.timeout = 120
        with slow_store.running(GO, kubeconfig):
            for event in watch(http, JOBS):
                if result := outcome(seen := event["object"]):
                    counts = (seen["status"].get(key, 0) for key in ("succeeded", "failed"))
                    ended[seen["metadata"]["name"]] = (result, *counts)
                if len(ended) == len(CASES):
                    break
            pods = [pod["metadata"] for pod in http.get(PODS).json()["items"]]
            events = http.get("/api/v1/events").json()["items"]
        process.terminate()
        refusals = [line for line in process.stderr.read().splitlines() if " -> " in line]

    assert ended == {name: expected for name, (_, expected) in CASES.items()}
    created = Counter(pod["labels"]["job-name"] for pod in pods)
    assert created == {name: succeeded + failed for name, (_, succeeded, failed) in ended.items()}
    assert not any("finalizers" in pod for pod in pods)
    assert "SuccessfulCreate" in {event["reason"] for event in events}
    assert [line for line in refusals if not any(words in line for words in EXPECTED)] == []


@pytest.mark.parametrize("seed", [0, 1])
def test_a_slow_store_costs_it_extra_pods_and_jobcore_none(seed):
    _, created, late = slow_store.run_job(GO, seed)
    assert late > 0
    assert created > slow_store.COMPLETIONS

    done, created, late = slow_store.run_job(slow_store.JOBCORE, seed, **slow_store.JOBCORE_JOBS)
    assert late > 0
    assert created == done["status"]["succeeded"] == slow_store.COMPLETIONS
