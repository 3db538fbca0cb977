"""A script: the steps that successive runs take, and the containers that it is for."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TypedDict

from jobcore_fake.node.container import Container
from jobcore_fake.node.steps import (
    Exec,
    Run,
    Step,
    to_behaviour,
)


class Selectors(TypedDict, total=False):
    """Which containers a script is for. All that are given must match."""

    job: str
    workload: str
    namespace: str
    index: int
    attempt: int
    image: str
    labels: Mapping[str, str]
    container: str
    node: str
    where: Callable[[Container], object]


_SELECTOR_TYPES: dict[str, type] = {
    "job": str,
    "workload": str,
    "namespace": str,
    "index": int,
    "attempt": int,
    "image": str,
    "labels": Mapping,
    "container": str,
    "node": str,
    "where": Callable,  # type: ignore[dict-item]
}
# A script with none of these was written for Jobs, and would make a Deployment's pods crash.
_NAME_A_WORKLOAD = frozenset({"workload", "labels", "image", "container", "where"})


class Script:
    def __init__(self, steps: Sequence[Step], selectors: Selectors) -> None:
        if not steps:
            raise TypeError("a script needs at least one step, such as an exit code")
        for name, value in selectors.items():
            if name not in _SELECTOR_TYPES:
                raise TypeError(f"unknown selector {name!r}: use {', '.join(_SELECTOR_TYPES)}")
            if not isinstance(value, wanted := _SELECTOR_TYPES[name]):
                raise TypeError(f"{name} must be of type {wanted.__name__}, not {value!r}")
        if selectors.get("attempt", 1) < 1:
            raise ValueError("attempt counts from 1")
        self.steps = [to_behaviour(step) for step in steps]
        self.selectors = selectors
        self.only_execs = all(isinstance(step, Exec) for step in self.steps)
        self.covers_sidecars = "container" in selectors or self.only_execs
        self.covers_long_running_pods = not _NAME_A_WORKLOAD.isdisjoint(selectors)

    def matches(self, container: Container) -> bool:
        wanted, metadata = self.selectors, container.pod["metadata"]
        return (
            ("job" not in wanted or wanted["job"] == container.job)
            and ("workload" not in wanted or wanted["workload"] == container.workload)
            and ("namespace" not in wanted or wanted["namespace"] == metadata["namespace"])
            and ("index" not in wanted or wanted["index"] == container.index)
            and ("attempt" not in wanted or wanted["attempt"] == container.attempt)
            and ("image" not in wanted or _is_image(container.image, wanted["image"]))
            and ("container" not in wanted or wanted["container"] == container.name)
            and ("node" not in wanted or wanted["node"] == container.node)
            and wanted.get("labels", {}).items() <= (metadata.get("labels") or {}).items()
            and ("where" not in wanted or bool(wanted["where"](container)))
        )

    @property
    def runs_to_settle(self) -> float:
        """The runs after which the script only repeats. Infinite if that cannot be known."""
        last = self.steps[-1]
        if self.selectors.keys() & {"where", "node"} or callable(last) or isinstance(last, Exec):
            return math.inf
        # oom-memory-factor may still raise the limit, and change the result.
        if isinstance(last, Run) and last.memory:
            return math.inf
        return len(self.steps) + self.selectors.get("attempt", 0)


def _is_image(image: str, wanted: str) -> bool:
    """A name without a tag or digest matches every tag and digest."""
    rest = image.removeprefix(wanted)
    return image.startswith(wanted) and (not rest or (rest[0] in ":@" and "/" not in rest))
