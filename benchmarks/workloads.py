"""Batches of Jobs whose pods succeed at once, and how to run one on any Backend."""

import asyncio
import re
import sys
from contextlib import aclosing

from attrs import evolve, frozen

from jobcore import JOBS, Backend, JobStatus, Json

MANAGER = "jobcore.dev/controller"
TEMPLATE = {
    "spec": {
        "nodeName": "node-1",
        "restartPolicy": "Never",
        "containers": [{"name": "main", "image": "busybox", "command": ["true"]}],
    }
}


@frozen
class Workload:
    name: str
    jobs: int
    completions: int
    parallelism: int

    @property
    def pods(self) -> int:
        return self.jobs * self.completions

    def scaled(self, factor: int) -> "Workload":
        """With more Jobs if there are several, and otherwise with more pods."""
        field = "jobs" if self.jobs > 1 else "completions"
        name = self.name if factor == 1 else f"{self.name} x{factor}"
        return evolve(self, name=name, **{field: getattr(self, field) * factor})

    def manifests(self, manager: str | None = MANAGER) -> list[Json]:
        counts = {"completions": self.completions, "parallelism": self.parallelism}
        return [
            manifest(f"{self.name.split()[0]}-{n}", manager, **counts) for n in range(self.jobs)
        ]


WORKLOADS = {
    each.name: each
    for each in (
        Workload("serial", 1, 10, 1),
        Workload("wide", 1, 1000, 100),
        Workload("many", 300, 1, 1),
        Workload("burst", 1, 1000, 1000),
    )
}


def parse_workload(text: str) -> Workload:
    if text in WORKLOADS:
        return WORKLOADS[text]
    if match := re.fullmatch(r"x".join(["([1-9][0-9]{0,6})"] * 3), text):
        return Workload(text, *map(int, match.groups()))
    raise ValueError(f"give {', '.join(WORKLOADS)}, or JOBSxCOMPLETIONSxPARALLELISM")


def manifest(name: str, manager: str | None = MANAGER, **spec: object) -> Json:
    spec = {"template": TEMPLATE, **spec} | ({"managedBy": manager} if manager else {})
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


class WrongCount(Exception):
    """A figure from a run that went wrong is worth nothing."""


def check(what: str, seen: object, expected: object) -> None:
    if seen != expected:
        raise WrongCount(f"{what}: expected {expected}, but found {seen}")


def first_right(case: str, measure, retries: int):
    """The figures of the first run whose counts are right. Each wrong run is reported."""
    for _ in range(retries):
        try:
            return measure()
        except WrongCount as error:
            print(f"Discarding a run of {case}: {error}", file=sys.stderr)
    return measure()


async def in_lanes(act, items, lanes: int) -> None:
    pending = iter(items)

    async def lane() -> None:
        for item in pending:
            await act(item)

    await asyncio.gather(*(lane() for _ in range(lanes)))


async def run_jobs(backend: Backend, namespace: str, manifests: list[Json]) -> None:
    """Submit the Jobs, wait until all have ended, and check their counts."""
    version = (await backend.list(JOBS, namespace, limit=1))["metadata"]["resourceVersion"]
    waiting = {job["metadata"]["name"] for job in manifests}

    async def watch_them_end(version: str) -> None:
        while True:
            async with aclosing(backend.watch(JOBS, namespace, resource_version=version)) as events:
                async for _, job in events:
                    version, name = job["metadata"]["resourceVersion"], job["metadata"].get("name")
                    if name not in waiting or not job["status"].get("conditions"):
                        continue
                    status = JobStatus.from_json(job["status"])
                    if status.outcome:
                        counts = status.outcome, status.succeeded, status.failed
                        check(name, counts, ("Complete", job["spec"]["completions"], 0))
                        waiting.remove(name)
                        if not waiting:
                            return

    submit = in_lanes(lambda job: backend.create(JOBS, namespace, job), manifests, 16)
    await asyncio.gather(watch_them_end(version), submit)
