"""`jobcore wait` against the fake's HTTP API."""

import io
import json

import pytest

from jobcore.cli import main
from jobcore.waiting import ContainerRun, JobSummary, PodSummary, Progress, WaitResult
from jobcore_fake import ImageError, Run
from jobcore_k8s.commands.wait_display import show_progress
from jobcore_k8s.commands.wait_report import as_json, as_table
from tests.waiting.support import PIPELINE, PIPELINES, batch_job, job, pipeline


@pytest.fixture
def cluster(jobcore_sync_cluster):
    return jobcore_sync_cluster


@pytest.fixture
def jobcore_wait(cluster, capsys):
    def run(*words):
        status = main(["wait", "--kubeconfig", str(cluster.kubeconfig), *map(str, words)])
        return status, *capsys.readouterr()

    return run


def test_a_failed_job_ends_with_a_table(cluster, jobcore_wait, tmp_path):
    cluster.script(Run(42, logs="boom"))
    cluster.submit(job(backoffLimit=0, completionMode="Indexed", completions=1))
    status, out, err = jobcore_wait("job/work", "--logs", tmp_path)
    (log,) = tmp_path.iterdir()
    pod = log.name.partition(".")[0]
    assert (status, err, log.read_text()) == (1, "", "boom\n")
    row = [pod, "0", "Failed", "main", "0", "42", "Error", str(log)]
    assert row in [line.split() for line in out.splitlines()]
    assert "BackoffLimitExceeded" in out.splitlines()[-1]


def test_json_has_standard_output_to_itself(cluster, jobcore_wait):
    cluster.submit(job())
    status, out, err = jobcore_wait("work", "-o", "json")
    report = json.loads(out)
    assert (status, report["outcome"], report["job"]["succeeded"]) == (0, "Complete", 1)
    assert report["pods"][0]["runs"][0]["exitCode"] == 0
    assert "job/work Complete" in err


@pytest.mark.parametrize(
    "words", [["work"], ["batchjob/work"], ["work", "--resource", "batchjobs.jobcore.dev"]]
)
def test_a_batch_job(cluster, jobcore_wait, words):
    cluster.run(batch_job())
    status, out, _ = jobcore_wait(*words)
    assert status == 0
    assert "batchjob/work Complete" in out


def test_a_timeout_shows_why_the_job_waits(cluster, jobcore_wait):
    cluster.script(ImageError())
    cluster.submit(job(managedBy="jobcore.dev/controller"))
    cluster.advance(10)
    status, out, err = jobcore_wait("work", "--timeout", "50ms")
    assert (status, err) == (3, "jobcore wait: Job work did not end in 0.05s\n")
    assert "job/work is waiting: ImagePullBackOff" in out


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["other"], "no Job named other in namespace default"),
        (["work", "-n", "other"], "no Job named work in namespace other"),
        (["batchjob/work"], "no BatchJob named work"),
        (["pod/work"], "use job or batchjob"),
        (["nothings.v1.example.com/work"], "no resource nothings.example.com in version v1"),
        (["work", "--status-field", "job"], "--status-field needs --resource"),
        (["job/"], "is no Job name"),
        (["job/work", "--resource", "batchjob"], "different resources"),
        (["work", "--timeout", "10"], "--timeout must be a duration such as"),
        (["work", "--logs", __file__], "it is not a folder"),
        (["work", "--logs", ""], "--logs must name a folder"),
    ],
)
def test_bad_input(cluster, jobcore_wait, words, complaint):
    cluster.run(job())
    status, out, err = jobcore_wait(*words)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert complaint in err


class Terminal(io.StringIO):
    def isatty(self):
        return True


HOSTILE = "[/bold]:smile:\x1b]0;title\x07\x9b\n"
SPELT_OUT = r"[/bold]:smile:\x1b]0;title\x07\x9b\n"
JOB = JobSummary(kind="Job", namespace="n", name="j", uid="1", message=HOSTILE, waiting=HOSTILE)
RUN = ContainerRun(container="c", ended=True, exit_code=1, reason=HOSTILE)
POD = PodSummary(name="p", uid="2", reason=HOSTILE, runs=(RUN,))


@pytest.mark.parametrize("kind", [io.StringIO, Terminal])
def test_progress_spells_out_text_from_the_cluster(kind, monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "200")
    with show_progress(stream := kind()) as show:
        for progress in (Progress(JOB), Progress(JOB, POD), Progress(JOB, warning=HOSTILE)):
            show(progress)
    assert stream.getvalue().count(SPELT_OUT) >= 4
    assert "\x1b]" not in stream.getvalue()
    assert ("\x1b[" in stream.getvalue()) == (kind is Terminal)
    assert capsys.readouterr().err == f"jobcore wait: {SPELT_OUT}\n"


def test_the_report_spells_out_text_from_the_cluster():
    result = WaitResult("Failed", JOB, (POD,))
    assert as_table(result).count(SPELT_OUT) == 3
    assert as_json(result).replace("\n", "").isprintable()
    assert json.loads(as_json(result))["pods"][0]["reason"] == HOSTILE


def test_one_line_names_the_failed_indexes(cluster, jobcore_wait):
    cluster.script(1, index=1)
    cluster.script(1, index=3)
    cluster.run(job(completionMode="Indexed", completions=5, backoffLimitPerIndex=0))
    assert "Failed indexes: 1,3" in jobcore_wait("work")[1].splitlines()
    report = json.loads(jobcore_wait("work", "-o", "json")[1])["job"]
    assert (report["completedIndexes"], report["failedIndexes"]) == ("0,2,4", "1,3")


@pytest.mark.jobcore(kind=PIPELINE)
def test_a_resource_of_ones_own(cluster, jobcore_wait):
    cluster.submit(PIPELINES)
    cluster.run(pipeline())
    status, out, _ = jobcore_wait("pipelines.v1.example.com/work", "--status-field", "job")
    assert (status, "pipeline/work Complete" in out, out.count("pod/work-")) == (0, True, 1)
