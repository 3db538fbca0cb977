"""The recipes of docs/fake-api.md, run by the real tools. Use `make test-orchestrators`."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from jobcore import JOBS
from jobcore_fake import Exec, Run
from jobcore_fake.time.clients import Pacer

pytestmark = pytest.mark.jobcore(finish_on_poll=True)

ROOT = Path(__file__).parents[3]
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DAGSTER_DISABLE_TELEMETRY": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
ETL = """
from dagster_pipes import open_dagster_pipes

with open_dagster_pipes() as pipes:
    attempt = pipes.retry_number + 1
    print("output of attempt", attempt, flush=True)
    pipes.log.info(f"message of attempt {attempt}")
    if attempt <= FAILURES:
        raise SystemExit(1)
    pipes.report_asset_materialization(metadata={"rows": 42})
"""


class Tool:
    """A tool's own virtual environment, with a home folder that holds nothing of the user's."""

    def __init__(self, name, home):
        self.bin, self.home = ROOT / ".tools" / name / "bin", home
        assert self.bin.exists(), f"{name} is not installed: run make test-orchestrators"
        self.environment = NO_TELEMETRY | {
            "HOME": str(home),
            "PATH": f"{self.bin}{os.pathsep}{os.defpath}",
            "AIRFLOW__CORE__DAGS_FOLDER": str(home / "pipelines"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "300",
        }
        (home / "pipelines").mkdir()
        if name == "airflow":
            migrated = self._run("airflow", "db", "migrate")
            assert migrated.returncode == 0, migrated.stdout

    def run_recipe(self, heading, cluster, edit=lambda recipe: recipe):
        page = (ROOT / "docs/fake-api.md").read_text("utf-8")
        recipe = re.search(rf"^## {heading}.*?^```python excerpt\n(.*?)^```", page, re.M | re.S)
        (script := self.home / "pipelines/pipeline.py").write_text(edit(recipe[1]))
        done = self._run("python", script, KUBECONFIG=str(cluster.kubeconfig))
        print(done.stdout)
        return done

    def _run(self, program, *arguments, **environment):
        return subprocess.run(
            [self.bin / program, *arguments],
            env=self.environment | environment,
            cwd=self.home,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )


@pytest.fixture(scope="module", params=["Airflow", "Dagster", "Prefect", "Luigi"])
def run(request, tmp_path_factory):
    tool = Tool(request.param.lower(), tmp_path_factory.mktemp("home"))

    def run(cluster):
        return tool.run_recipe(request.param, cluster)

    run.shows_every_log = request.param in ("Prefect", "Luigi")
    return run


@pytest.fixture
def cluster(jobcore_sync_cluster):
    return jobcore_sync_cluster


@pytest.fixture
def polls(monkeypatch):
    """The reads of a Job that were sent while it was unfinished. The last is shown its end."""
    polls, before_read = [], Pacer.before_read

    async def counting(pacer, read):
        if read.key[0] == JOBS:
            conditions = [c for job in read.objects() for c in job["status"].get("conditions", ())]
            if not any(condition["type"] in ("Complete", "Failed") for condition in conditions):
                polls.append(read)
        await before_read(pacer, read)

    monkeypatch.setattr(Pacer, "before_read", counting)
    return polls


def attempts(*exit_codes):
    return [
        Run(code, duration=120, logs=f"attempt {number} begins\nattempt {number} ends")
        for number, code in enumerate(exit_codes, 1)
    ]


def assert_logs_shown(run, done, pods):
    for number in range(1, pods + 1 if run.shows_every_log else 2):
        assert f"attempt {number} begins" in done.stdout
        assert f"attempt {number} ends" in done.stdout


def ending(cluster):
    (end,) = (entry.details for entry in cluster.timeline if entry.kind == "job-finished")
    return end["outcome"], end["failed"]


@pytest.mark.parametrize(
    ("exit_codes", "expected"),
    [([0], ("Complete", 0)), ([1, 1, 0], ("Complete", 2)), ([1] * 7, ("Failed", 7))],
    ids=["success", "retry", "failure"],
)
def test_a_job(run, cluster, polls, exit_codes, expected):
    cluster.script(*attempts(*exit_codes))
    done = run(cluster)
    assert ending(cluster) == expected
    assert done.returncode == exit_codes[-1]
    assert_logs_shown(run, done, len(exit_codes))
    assert 1 <= len(polls) <= 2


@pytest.mark.jobcore(finish_on_poll=False)
def test_luigi_stops_a_job_before_its_third_pod(cluster, tmp_path):
    cluster.script(Run(1, duration=8))
    done = Tool("luigi", tmp_path).run_recipe(
        "Luigi", cluster, lambda recipe: recipe.replace("max_retrials = 6", "max_retrials = 1")
    )
    assert (done.returncode, len(cluster.pods())) == (1, 2)


@pytest.mark.parametrize("failures", [0, 1, 2], ids=["success", "retry", "failure"])
def test_dagster_pipes(cluster, tmp_path, monkeypatch, failures):
    tool = Tool("dagster", tmp_path)
    (tmp_path / "etl.py").write_text(f"FAILURES = {failures}{ETL}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", tool.environment["PATH"])
    cluster.script(Exec())
    done = tool.run_recipe("Dagster Pipes", cluster)
    succeeded = failures < 2
    assert (done.returncode == 0, "rows: 42" in done.stdout) == (succeeded, succeeded)
    for attempt in range(1, min(failures + 1, 2) + 1):
        assert f"output of attempt {attempt}" in done.stdout
        assert f"message of attempt {attempt}" in done.stdout
