"""What the benchmark saw of a Job and its pods, for the judge to read once the run is over."""

import math
from typing import Literal

from attrs import Factory, define

from jobcore import Json


@define
class PodRun:
    """Times are seconds since the epoch."""

    name: str
    index: str | None  # As the controller wrote it.
    started_at: float
    ended_at: float = math.inf  # When the node chose its exit code. No controller knows earlier.
    exit_code: int | None = None
    was_deleted: bool = False  # Before its status showed an exit code.


@define
class JobHistory:
    """`changes` is in the order of the pod watch, which is the order that a controller sees."""

    first: Json = Factory(dict)
    latest: Json = Factory(dict)
    ended_at: float = math.inf
    changes: list[tuple[Literal["started", "ended"], PodRun]] = Factory(list)
    pods: list[PodRun] = Factory(list)
    failures: int = 0
