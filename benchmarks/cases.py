"""The workloads of `jobcore bench`, scaled up or over a slow link."""

import re

from attrs import evolve, frozen

from jobcore import Json
from jobcore_bench import Workload

MANAGER = "jobcore.dev/controller"
DEFAULTS = ("serial", "wide", "burst", "many", "staggered", "burst+20ms")


@frozen
class Case:
    name: str
    workload: Workload
    round_trip: float  # Seconds added to each request of the controller's.

    @classmethod
    def parse(cls, text: str, scale: int = 1) -> "Case":
        """A workload, which may be followed by a round-trip time: burst+20ms."""
        match = re.fullmatch(r"(.*)\+([0-9]{1,4})ms", text)
        name, milliseconds = match.groups() if match else (text, 0)
        workload = _scaled(Workload.parse(name), scale)
        return cls(text if scale == 1 else f"{text} x{scale}", workload, int(milliseconds) / 1000)


def _scaled(workload: Workload, factor: int) -> Workload:
    """With more Jobs if there are several, and otherwise with more pods."""
    jobs, spec = len(workload.jobs), workload.jobs[0]["spec"]
    more_jobs, more_pods = (factor, 1) if jobs > 1 else (1, factor)
    size = f"{jobs * more_jobs}x{spec['completions'] * more_pods}x{spec['parallelism']}"
    return evolve(workload, objects=Workload.parse(size).objects)


def job(name: str = "job", annotations: Json | None = None, **spec: object) -> Json:
    [plain] = Workload.parse("1x1x1").jobs
    metadata = {"name": name, "annotations": annotations or {}}
    return plain | {"metadata": metadata, "spec": plain["spec"] | {"managedBy": MANAGER} | spec}
