"""Ten times the work may cost at most twelve times the CPU.

Each row runs at a tenth of its size and then in full, after a small run that loads the code. The
suites count pytest's own process from its first test on, and not the control plane's.
"""

import argparse
import asyncio
import gc
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.operators_typed import Note, Text, operator
from jobcore import CONFIG_MAPS, CRON_JOBS, DEPLOYMENTS, STATEFUL_SETS
from jobcore_fake import FakeCluster
from jobcore_k8s import KubernetesBackend

DAY = 86_400
SUITE = """
import pytest

POD = {{"restartPolicy": "Never", "containers": [{{"name": "main", "image": "busybox"}}]}}
JOB = {{"apiVersion": "batch/v1", "kind": "Job", "metadata": {{"name": "a"}}}}

@pytest.mark.parametrize("number", range({tests}))
{definition} test_a_job_completes({fixture}, number):
    job = {wait} {fixture}.run(JOB | {{"spec": {{"template": {{"spec": POD}}}}}})
    assert job["status"]["succeeded"] == 1
"""
TIMED_PYTEST = """
import pytest, time

class Stopwatch:
    def pytest_collection_finish(self):
        self.start = time.process_time()

assert not pytest.main(plugins=[stopwatch := Stopwatch()])
print(time.process_time() - stopwatch.start)
"""


def manifest(resource, name: str = "a", **fields: object) -> dict:
    types = {"apiVersion": resource.api_version, "kind": resource.kind}
    return types | {"metadata": {"name": name}} | fields


def template(image: str, **spec: object) -> dict:
    containers = [{"name": "main", "image": image}]
    return {"metadata": {"labels": {"app": "a"}}, "spec": {"containers": containers, **spec}}


@asynccontextmanager
async def connected(over_http: bool):
    async with FakeCluster() as cluster:
        if over_http:
            async with KubernetesBackend.connect(cluster.kubeconfig) as backend:
                yield backend
        else:
            yield cluster.backend


async def apply_objects(objects: int, over_http: bool = False) -> None:
    async with connected(over_http) as backend:
        for manager in ("first", "second"):
            for name in map(str, range(objects)):
                body = manifest(CONFIG_MAPS, name, data={manager: "a"})
                reply = await backend.apply(
                    CONFIG_MAPS, "default", name, body, field_manager=manager
                )
    assert len(reply["metadata"]["managedFields"]) == 2


async def apply_items(items: int, over_http: bool = False) -> None:
    async with connected(over_http) as backend:
        for first in range(5):
            pod = template("a")
            pod["spec"]["containers"][0]["env"] = [
                {"name": f"V{n}", "value": str(first)} for n in range(first, first + items)
            ]
            spec = {"replicas": 0, "selector": {"matchLabels": {"app": "a"}}, "template": pod}
            body = manifest(DEPLOYMENTS, spec=spec)
            reply = await backend.apply(DEPLOYMENTS, "default", "a", body, field_manager="a")
    assert len(reply["spec"]["template"]["spec"]["containers"][0]["env"]) == items


async def rollout(replicas: int, resource=DEPLOYMENTS) -> None:
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": "a"}}}
    async with FakeCluster() as cluster:
        owner = await cluster.submit(manifest(resource, spec=spec | {"template": template("old")}))
        await cluster.run_until_idle()
        await cluster.patch(owner, {"spec": {"template": template("new")}})
        await cluster.run_until_idle()
        status = cluster.get(resource, "a")["status"]
    assert status["updatedReplicas"] == status["readyReplicas"] == status["replicas"] == replicas


async def cron_job(days: int) -> None:
    job = {"spec": {"template": template("a", restartPolicy="Never")}}
    async with FakeCluster() as cluster:
        await cluster.submit(manifest(CRON_JOBS, spec={"schedule": "@daily", "jobTemplate": job}))
        await cluster.advance(days * DAY + 60)
        assert sum(entry.kind == "job-finished" for entry in cluster.timeline) == days


async def typed_operator(objects: int) -> None:
    async with FakeCluster() as cluster:
        await cluster.submit(Note)
        for name in map(str, range(objects)):
            body = manifest(Note.resource, name, spec={"text": "a"})
            await cluster.backend.create(Note.resource, "default", body)
        async with operator(cluster.backend):
            await cluster.run_until_idle()
        assert cluster.get(Note, name).status == Text("a")


def cpu_of(work, size: int, **options: object) -> float:
    gc.collect()
    start = time.process_time()
    asyncio.run(work(size, **options))
    return time.process_time() - start


def cpu_of_suite(tests: int, *flags: str, is_async: bool = True) -> float:
    words = {"definition": "async def", "wait": "await", "fixture": "jobcore_cluster"}
    if not is_async:
        words = {"definition": "def", "wait": "", "fixture": "jobcore_sync_cluster"}
    with TemporaryDirectory() as folder:
        path = Path(folder, "test_suite.py")
        path.write_text(SUITE.format(tests=tests, **words))
        Path(folder, "pytest.ini").write_text(
            "[pytest]\nasyncio_mode = auto\nasyncio_default_fixture_loop_scope = function\n"
        )
        command = [sys.executable, "-c", TIMED_PYTEST, path, *flags]
        return float(subprocess.check_output(command).split()[-1])


ROWS = {
    "apply": ("objects", 2000, partial(cpu_of, apply_objects)),
    "apply-http": ("objects", 2000, partial(cpu_of, apply_objects, over_http=True)),
    "apply-list": ("items", 2000, partial(cpu_of, apply_items)),
    "apply-list-http": ("items", 2000, partial(cpu_of, apply_items, over_http=True)),
    "rollout": ("replicas", 1000, partial(cpu_of, rollout)),
    "rollout-stateful": ("replicas", 1000, partial(cpu_of, rollout, resource=STATEFUL_SETS)),
    "cron-job": ("days", 365, partial(cpu_of, cron_job)),
    "typed-operator": ("objects", 20_000, partial(cpu_of, typed_operator)),
    "suite": ("tests", 200, cpu_of_suite),
    "suite-sync": ("tests", 200, partial(cpu_of_suite, is_async=False)),
    "suite-real": ("tests", 200, lambda tests: cpu_of_suite(tests, "--jobcore-real")),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")
    print("| Row | Size | CPU at a tenth | In full | Ratio |\n|---|---|---|---|---|")
    for name in arguments.rows or ROWS:
        unit, full, measure = ROWS[name]
        size = max(10, round(full * arguments.scale))
        if unit != "tests":
            measure(1)
        less, more = measure(round(size / 10)), measure(size)
        row = f"| {name} | {size:,} {unit} | {less:.2f} s | {more:.2f} s | {more / less:.1f} |"
        print(row, flush=True)


if __name__ == "__main__":
    main()
