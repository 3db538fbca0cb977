"""Which step a container takes next: how far each Job has got in each script."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from jobcore.model.wire import Json
from jobcore_fake.node.annotation import SCRIPT_ANNOTATION, read_annotation
from jobcore_fake.node.container import Container, index_of, owner_of
from jobcore_fake.node.script import Script
from jobcore_fake.node.steps import Behaviour, Default, ImageError, Rejected, Unschedulable

PodStep = TypeVar("PodStep", Unschedulable, Rejected, ImageError)

_NO_JOB = ""


class _JobProgress:
    __slots__ = ("annotated", "pods", "positions")

    def __init__(self) -> None:
        self.pods: dict[int | None, int] = {}  # How many pods the Job has had, by index.
        self.positions: dict[Script, int] = {}
        # Parsed once for each annotation text, since `positions` is keyed by the Script object.
        self.annotated: dict[str, Sequence[Script]] = {}


class Scripts:
    """Every script that was added, and the progress of every Job."""

    def __init__(self, report: Callable[[BaseException], None]) -> None:
        self._report = report
        self._added: list[Script] = []
        self._jobs: dict[str, _JobProgress] = {}  # By UID. Bare pods share one.
        self._longest_annotated = 0.0
        self.kinds_of_step: set[type] = set()

    def add(self, script: Script) -> None:
        self._added = _by_precedence([*reversed(self._added), script])
        self.kinds_of_step.update(map(type, script.steps))

    @property
    def runs_to_settle(self) -> float:
        """The attempts after which the scripts only repeat. Infinite if that cannot be known."""
        return self._longest_annotated + sum(script.runs_to_settle for script in self._added)

    def for_new_pod(self, pod: Json) -> PodScripts:
        owner = owner_of(pod)
        uid = owner["uid"] if owner else _NO_JOB
        job = self._jobs.get(uid) or self._jobs.setdefault(uid, _JobProgress())
        number = 1
        if owner:
            index = index_of(pod)
            number = job.pods[index] = job.pods.get(index, 0) + 1
        text = (pod["metadata"].get("annotations") or {}).get(SCRIPT_ANNOTATION)
        long_running = pod["spec"].get("restartPolicy") == "Always"
        if text is None:
            return PodScripts(self, (), job.positions, number, long_running)
        if not owner:
            job = _JobProgress()
        if text not in job.annotated:
            job.annotated[text] = self._read(text)
        return PodScripts(self, job.annotated[text], job.positions, number, long_running)

    def _read(self, annotation: str) -> list[Script]:
        scripts = _by_precedence(read_annotation(annotation))
        self.kinds_of_step.update(type(step) for each in scripts for step in each.steps)
        runs = sum(script.runs_to_settle for script in scripts)
        self._longest_annotated = max(self._longest_annotated, runs)
        return scripts

    def forget(self, job_uid: str) -> None:
        self._jobs.pop(job_uid, None)

    def matching(
        self,
        annotated: Sequence[Script],
        describe: Callable[[], Container],
        sidecar: bool,
        long_running: bool,
    ) -> Iterator[Script]:
        """The container is described only if a selector asks about it."""
        container = None
        for script in (*annotated, *self._added):
            if sidecar and not script.covers_sidecars:
                continue
            if long_running and not (
                script.covers_long_running_pods
                or script in annotated
                or (script.only_execs and describe().spec.get("command"))
            ):
                continue
            if not script.selectors or self._matches(script, container := container or describe()):
                yield script

    def _matches(self, script: Script, container: Container) -> bool:
        try:
            return script.matches(container)
        except Exception as error:  # From the user's `where`.
            self._report(error)
            return False


class PodScripts:
    """The steps for one pod. `number` counts the pods of its Job, or index, from 1."""

    __slots__ = ("_annotated", "_long_running", "_positions", "_scripts", "number")

    def __init__(
        self,
        scripts: Scripts,
        annotated: Sequence[Script],
        positions: dict[Script, int],
        number: int,
        long_running: bool,
    ) -> None:
        self._scripts, self._annotated, self._positions = scripts, annotated, positions
        self.number, self._long_running = number, long_running

    def take(
        self, describe: Callable[[], Container], sidecar: bool, *, pulled: bool
    ) -> Behaviour | None:
        """The next step of a container on its node, if a script has one.

        A step that can no longer happen, such as Unschedulable, is left for the Job's next pod.
        """
        too_late = (Unschedulable, Rejected, ImageError) if pulled else (Unschedulable, Rejected)
        for script in self._scripts.matching(
            self._annotated, describe, sidecar, self._long_running
        ):
            if not isinstance(step := self._next(script), too_late):
                self._advance(script)
                if not isinstance(step, Default):
                    return step
        return None

    def take_if(
        self, kind: type[PodStep], describe: Callable[[], Container], sidecar: bool
    ) -> PodStep | None:
        """The container's next step, only if it is of this kind."""
        passed = []
        for script in self._scripts.matching(
            self._annotated, describe, sidecar, self._long_running
        ):
            passed.append(script)
            if isinstance(step := self._next(script), kind):
                for each in passed:
                    self._advance(each)
                return step
            if not isinstance(step, Default):
                break
        return None

    def _next(self, script: Script) -> Behaviour:
        return script.steps[self._positions.get(script, 0)]

    def _advance(self, script: Script) -> None:
        if (position := self._positions.get(script, 0) + 1) < len(script.steps):
            self._positions[script] = position


def _by_precedence(scripts: Iterable[Script]) -> list[Script]:
    """The script with the most selectors comes first. Among equals, the latest added does."""
    return sorted(scripts, key=lambda script: len(script.selectors))[::-1]
