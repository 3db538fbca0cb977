"""Which step a container takes next."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TypedDict, TypeVar

from jobcore.model.wire import Json
from jobcore_fake.node.container import Container, index_of, owner_of
from jobcore_fake.node.steps import (
    FOREVER,
    Behaviour,
    Exec,
    ImageError,
    Rejected,
    Run,
    Step,
    Unschedulable,
    to_behaviour,
)

PodStep = TypeVar("PodStep", Unschedulable, Rejected)

_UNSCRIPTED = Run()
_UNSCRIPTED_SIDECAR = Run(duration=FOREVER, on_sigterm=0)


class Selectors(TypedDict, total=False):
    """Which containers a script is for. All that are given must match."""

    job: str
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
    "namespace": str,
    "index": int,
    "attempt": int,
    "image": str,
    "labels": Mapping,
    "container": str,
    "node": str,
    "where": Callable,  # type: ignore[dict-item]
}


class _Rule:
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
        self.covers_sidecars = "container" in selectors or all(
            isinstance(step, Exec) for step in self.steps
        )
        self.positions: dict[str, int] = {}  # By the Job's UID.

    def matches(self, container: Container, sidecar: bool) -> bool:
        wanted, metadata = self.selectors, container.pod["metadata"]
        if sidecar and not self.covers_sidecars:
            return False
        return not wanted or (
            ("job" not in wanted or wanted["job"] == container.job)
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
        last = self.steps[-1]
        if self.selectors.keys() & {"where", "node"} or callable(last) or isinstance(last, Exec):
            return math.inf
        if isinstance(last, Run) and last.memory:  # The limit may yet grow.
            return math.inf
        return len(self.steps) + self.selectors.get("attempt", 0)

    def peek(self, job: str) -> Behaviour:
        return self.steps[self.positions.get(job, 0)]

    def take(self, job: str) -> Behaviour:
        position = self.positions.get(job, 0)
        if position + 1 < len(self.steps):
            self.positions[job] = position + 1
        return self.steps[position]


def _is_image(image: str, wanted: str) -> bool:
    """A name without a tag or digest stands for all of them."""
    rest = image.removeprefix(wanted)
    return image.startswith(wanted) and (not rest or (rest[0] in ":@" and "/" not in rest))


def _job_uid(pod: Json) -> str:
    owner = owner_of(pod)
    return owner["uid"] if owner else ""


class Scripts:
    """Every script, the most specific first, and how far each Job has got in each."""

    def __init__(self, report: Callable[[BaseException], None]) -> None:
        self._report = report
        self._rules: list[_Rule] = []
        self._pods: dict[str, dict[int | None, int]] = {}  # By the Job's UID, then by index.
        self.kinds_of_step: set[type] = set()

    def add(self, steps: Sequence[Step], selectors: Selectors) -> None:
        rule = _Rule(steps, selectors)
        self._rules = sorted([rule, *self._rules], key=lambda rule: -len(rule.selectors))
        self.kinds_of_step.update(map(type, steps))

    @property
    def runs_to_settle(self) -> float:
        """After this many attempts, each goes like the last. Infinite if users' code has a say."""
        return sum(rule.runs_to_settle for rule in self._rules)

    def count_pod(self, pod: Json) -> int:
        """Which pod of its Job, or of its index, this new one is, from 1."""
        job, index = _job_uid(pod), index_of(pod)
        if not job:
            return 1
        counts = self._pods.setdefault(job, {})
        counts[index] = number = counts.get(index, 0) + 1
        return number

    def take_if(self, kind: type[PodStep], container: Container, sidecar: bool) -> PodStep | None:
        """The container's next step, only if it is of this kind."""
        job = _job_uid(container.pod)
        for rule in self._rules:
            if self._matches(rule, container, sidecar):
                if isinstance(step := rule.peek(job), kind):
                    rule.take(job)
                    return step
                break
        return None

    def take(self, container: Container, sidecar: bool, *, pulled: bool) -> Behaviour:
        """The next step of a container on the node. One that comes too late is left for a pod."""
        job = _job_uid(container.pod)
        too_late = (Unschedulable, Rejected, ImageError) if pulled else (Unschedulable, Rejected)
        for rule in self._rules:
            if self._matches(rule, container, sidecar) and not isinstance(rule.peek(job), too_late):
                return rule.take(job)
        return _UNSCRIPTED_SIDECAR if sidecar else _UNSCRIPTED

    def forget(self, job_uid: str) -> None:
        if self._pods.pop(job_uid, None):
            for rule in self._rules:
                rule.positions.pop(job_uid, None)

    def _matches(self, rule: _Rule, container: Container, sidecar: bool) -> bool:
        try:
            return rule.matches(container, sidecar)
        except Exception as error:  # From the user's predicate.
            self._report(error)
            return False
