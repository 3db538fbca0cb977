"""What a benchmark submits, and what its pods do."""

from __future__ import annotations

import hashlib
import json
import math
import re
from os import PathLike
from pathlib import Path
from typing import cast

from attrs import field, frozen

from jobcore import JOBS, Json
from jobcore.files import read_text

MOST_PODS = 1_000_000
LONGEST_SECONDS = 3600
# Jobs, completions, parallelism, and the longest that a pod runs.
NAMED = {
    "mixed": (20, 20, 5, 0),
    "serial": (1, 10, 1, 0),
    "wide": (1, 1000, 100, 0),
    "burst": (1, 1000, 1000, 0),
    "many": (300, 1, 1, 0),
    "staggered": (1, 400, 100, 8),
}
DEFAULT = "mixed"
_RUNNABLE = ("Job", "CronJob", "BatchJob")
_POD = {
    "restartPolicy": "Never",
    "containers": [{"name": "main", "image": "busybox", "command": ["true"]}],
}


def _as_range(seconds: float | tuple[float, float]) -> tuple[float, float]:
    least, most = seconds if isinstance(seconds, tuple) else (seconds, seconds)
    if not 0 <= least <= most <= LONGEST_SECONDS:
        raise ValueError(f"a pod must run for 0 to {LONGEST_SECONDS} seconds, the lower end first")
    return least, most


@frozen
class Workload:
    """Objects to submit together, and what their pods do. No container is ever run.

    Each pod runs for `pod_seconds`, which may be a (least, most) range, and fails with the
    chance `failure_rate`. The draws are the same in every run. `attrs.evolve` changes a workload.
    """

    name: str
    objects: tuple[Json, ...] = field(repr=False, converter=tuple[Json, ...])
    failure_rate: float = field(default=0, kw_only=True)
    pod_seconds: tuple[float, float] = field(default=(0, 0), converter=_as_range, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not 0 <= self.failure_rate < 1:
            raise ValueError(f"the failure rate must be from 0 to below 1, not {self.failure_rate}")
        if self.pods > MOST_PODS:
            raise ValueError(f"{self.name} has more than the limit of {MOST_PODS:,} pods")

    @classmethod
    def parse(cls, text: str) -> Workload:
        """mixed, serial, wide, burst, many, staggered, or JOBSxCOMPLETIONSxPARALLELISM."""
        if match := re.fullmatch("x".join(["([1-9][0-9]{0,8})"] * 3), text.strip().lower()):
            jobs, completions, parallelism, longest = *map(int, match.groups()), 0
        elif text in NAMED:
            jobs, completions, parallelism, longest = NAMED[text]
        else:
            raise ValueError(
                f"{text!r} is not a workload: give {', '.join(NAMED)}, or "
                "JOBSxCOMPLETIONSxPARALLELISM with numbers from 1, such as 300x1x1"
            )
        if jobs * completions > MOST_PODS:
            raise ValueError(f"{text} has more than the limit of {MOST_PODS:,} pods")
        spec = {
            "completions": completions,
            "parallelism": parallelism,
            "backoffLimit": 2**31 - 1,  # So that it completes at any failure rate.
            "template": {"spec": _POD},
        }
        kind = {"apiVersion": JOBS.api_version, "kind": JOBS.kind}
        objects = (kind | {"metadata": {"name": f"job-{n}"}, "spec": spec} for n in range(jobs))
        return cls(text, tuple(objects), pod_seconds=(0, longest))

    @classmethod
    def from_manifest(cls, path: str | PathLike[str]) -> Workload:
        """The objects in a YAML or JSON file. A CronJob or a BatchJob becomes a Job.

        Raises ValueError if the file is not a manifest, and OSError if it cannot be read.
        """
        from jobcore_fake.manifests import MAX_BYTES, read_documents, read_manifest

        source = read_text(path, MAX_BYTES)
        kind = {"apiVersion": JOBS.api_version, "kind": JOBS.kind}
        jobs = [job.body | kind for job in read_manifest(source).jobs]
        others = (each for each in read_documents(source) if each["kind"] not in _RUNNABLE)
        return cls(Path(path).name, (*others, *jobs))

    @property
    def jobs(self) -> list[Json]:
        """The Jobs among its objects."""
        return [each for each in self.objects if is_job(each)]

    @property
    def pods(self) -> int:
        """How many pods its Jobs need if none fails."""
        return sum(pods_of(job.get("spec", {})) for job in self.jobs)

    @property
    def longest_silence(self) -> float:
        """Seconds for which a controller that is right may see no pod start or end."""
        longest_retry_delay = 600 if self.failure_rate else 0
        return math.ceil(self.pod_seconds[1]) + longest_retry_delay


def pods_of(spec: Json) -> int:
    return cast("int", spec.get("completions", spec.get("parallelism", 1)))


def setup_of(workload: Workload, latency: float, context: str | None, real: bool) -> Json:
    """What two results must have in common for a comparison to mean anything."""
    objects = json.dumps(workload.objects, sort_keys=True)
    return {
        "workload": workload.name,
        "failure_rate": workload.failure_rate,
        "pod_seconds": list(workload.pod_seconds),
        "latency_ms": 1000 * latency,
        "cluster": context or ("real" if real else "fake"),
        "objects_sha256": hashlib.sha256(objects.encode()).hexdigest(),
    }


def is_job(obj: Json) -> bool:
    return (obj.get("apiVersion"), obj.get("kind")) == (JOBS.api_version, JOBS.kind)
