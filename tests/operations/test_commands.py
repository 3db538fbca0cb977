"""`jobcore status`, `cancel` and `rerun` against the fake's HTTP API."""

import json

import pytest
import yaml

from jobcore.cli import main
from jobcore_fake import FOREVER, OutOfMemory, Run
from tests.operations.support import named, ours, shards
from tests.waiting.support import PIPELINE, PIPELINES, batch_job, job, pipeline

HOSTILE = "\x1b]0;title\x07\nnext"
SPELT_OUT = r"\x1b]0;title\x07\nnext"


@pytest.fixture
def cluster(jobcore_sync_cluster):
    return jobcore_sync_cluster


@pytest.fixture
def jobcore(cluster, capsys):
    kubeconfig = str(cluster.kubeconfig)

    def run(*words):
        return main([*words, "--kubeconfig", kubeconfig]), *capsys.readouterr()

    return run


def test_status_is_one_table(cluster, jobcore, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    cluster.script(OutOfMemory(), job="work")
    cluster.run(named("done", batch_job()), "other")
    cluster.submit(ours(annotations={"jobcore.dev/backoff-base": "10m"}))
    cluster.advance(5)
    status, out, _ = jobcore("status", "-A")
    heads, first, second = (line.split() for line in out.splitlines())
    assert (status, heads[:3]) == (0, ["NAMESPACE", "NAME", "STATE"])
    assert first[:6] == ["default", "job/work", "Running", "0/1", "0", "1"]
    assert first[7:12] == ["1", "OOMKilled", "Backoff,", "retry", "in"]
    assert second[:4] == ["other", "batchjob/done", "Complete", "1/1"]
    (report,) = json.loads(jobcore("status", "-o", "json")[1])["items"]
    assert report == json.loads(jobcore("status", "work", "-o", "json")[1])
    assert report["failures"] == {"OOMKilled": 1}
    assert report["nextRetry"] in report["waiting"]
    assert jobcore("status", "-n", "empty") == (0, "", "No Jobs found in namespace empty.\n")


def test_cancel_and_what_status_says_of_it(cluster, jobcore):
    cluster.script(Run(duration=FOREVER))
    cluster.submit(ours())
    assert jobcore("cancel", "work", "--reason", HOSTILE)[:2] == (
        0,
        "job/work cancellation requested\n",
    )
    for words in (["cancel", "work", "--wait"], ["status", "work"]):
        status, out, _ = jobcore(*words)
        assert (status, "Cancelled" in out, SPELT_OUT in out, "\x1b" in out) == (
            0,
            True,
            True,
            False,
        )


@pytest.mark.jobcore(controller=False)
def test_a_cancellation_that_nobody_acts_on(cluster, jobcore):
    cluster.submit(job())
    status, out, err = jobcore("cancel", "work")
    assert (status, out, "built-in controller" in err) == (2, "", True)
    assert jobcore("cancel", "work", "--force", "--timeout", "10ms")[:2] == (3, "")


def test_rerun(cluster, jobcore):
    cluster.script(1, index=1, job="work")
    values = ["y", "1e3", "0o7", "no", "", "é\u2028", HOSTILE]
    env = [{"name": f"V{number}", "value": value} for number, value in enumerate(values)]
    cluster.run(shards(3, pod={"containers": [{"name": "main", "image": "busybox", "env": env}]}))
    status, out, _ = jobcore("rerun", "work", "--dry-run=client")
    assert (status, out.replace("\n", "").isprintable()) == (0, True)
    assert all(f"value: '{value}'" in out for value in values[:3])
    assert yaml.safe_load(out) == json.loads(jobcore("rerun", "work", "--dry-run", "-o", "json")[1])
    assert (
        jobcore("rerun", "work")[1] == "job/work-rerun-1 created, with 2 completions carried over\n"
    )
    assert jobcore("rerun", "work", "--all", "--name", "all", "-o", "name")[1] == "job/all\n"


@pytest.mark.jobcore(kind=PIPELINE)
def test_a_resource_of_ones_own(cluster, jobcore):
    own = "--resource", "pipelines.v1.example.com", "--status-field", "job"
    cluster.script(Run(duration=FOREVER), index=1, job="work")
    cluster.submit(PIPELINES)
    cluster.submit(shards(2, pipeline))
    cluster.advance(5)
    assert jobcore("status", *own)[1].splitlines()[1].split()[:4] == ["work", "Running", "1", "1"]
    assert "pipeline/work Failed" in jobcore("cancel", "work", "--wait", *own)[1]
    assert "pipeline/work-rerun-1 created, with 1 completion" in jobcore("rerun", "work", *own)[1]
    assert cluster.run_until_finished("work-rerun-1").outcome == "Complete"


def test_cancel_does_not_take_any_resource_for_a_job(cluster, jobcore):
    cluster.submit(PIPELINES)
    cluster.submit(pipeline())
    status, out, err = jobcore("cancel", "work", "--resource", "pipelines.v1.example.com")
    assert (status, out) == (2, "")
    assert "nothing shows that Pipeline work is run as a Job" in err


@pytest.mark.parametrize(
    ("words", "exit_status", "complaint"),
    [
        (["cancel", "work"], 1, "was not cancelled: it has already succeeded"),
        (["cancel", "other"], 2, "no Job named other in namespace default"),
        (["rerun", "work", "--name", "A\x1b"], 2, r"'A\x1b' is no Job name"),
        (["status", "work", "-A"], 2, "but not both"),
        (["status", "--backoff-max", "5"], 2, "--backoff-max must be a duration"),
        (["cancel", "work", "--reason", "\udcff"], 2, "the reason is not valid text"),
        (["status", "-l", "a b"], 2, "unable to parse"),
        (["status", "-n", "../x"], 2, "is no namespace"),
    ],
)
def test_bad_input(cluster, jobcore, words, exit_status, complaint):
    cluster.run(ours())
    status, out, err = jobcore(*words)
    assert (status, out, err.count("\n")) == (exit_status, "", 1)
    assert complaint in err


def test_status_fits_80_columns_and_cuts_nothing(cluster, jobcore, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    long = "n" * 63
    cluster.script(OutOfMemory(), job="work")
    cluster.submit(ours(annotations={"jobcore.dev/backoff-base": "10m"}))
    cluster.submit(named(long, ours(annotations={"jobcore.dev/on-falure": "Stop"})))
    cluster.advance(5)
    table, detail = jobcore("status", "-A")[1], jobcore("status", long)[1]
    assert max(map(len, (table + detail).splitlines())) <= 80
    assert [line.split()[:3] for line in table.splitlines()] == [
        ["NAMESPACE/NAME", "STATE", "DONE"],
        [f"default/{long}"],
        ["Held", "0/1", "0"],
        ["InvalidAnnotation"],
        ["default/work", "Running", "0/1"],
        ["Backoff,", "retry", "in"],
    ]
    assert "Failures: 1 OOMKilled" in table
    assert (long in detail, "completed-indexes" in detail) == (True, True)
