"""A pod's container runs, and which of their logs its node still serves. Nothing here does I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal

from attrs import evolve, frozen

from jobcore.model import keys
from jobcore.model.pod import Pod
from jobcore.model.wire import Json
from jobcore.waiting.summaries import ContainerRun, PodSummary

_ORDINARY_WAITS = ("ContainerCreating", "PodInitializing")

# The kubelet's reason for a container that it never started, or has lost.
UNKNOWN_CONTAINER = "ContainerStatusUnknown"


@frozen
class SeenPod:
    """A pod at one version."""

    summary: PodSummary
    pod: Pod
    # Kubernetes serves two logs of a container: the current and the previous. These are their runs.
    current: Mapping[str, int]
    previous: Mapping[str, int]
    gone: bool = False

    @classmethod
    def from_json(cls, obj: Json) -> SeenPod:
        pod, status = Pod.from_json(obj), obj.get("status") or {}
        containers = [
            *(status.get("initContainerStatuses") or ()),
            *(status.get("containerStatuses") or ()),
        ]
        runs = tuple(run for container in containers for run in _runs(container, pod.deleting))
        current = {run.container: run.restart for run in runs}
        # While a container waits to restart, both logs are those of its last run.
        waiting = {each["name"] for each in containers if "waiting" in (each.get("state") or {})}
        return cls(
            PodSummary(
                name=pod.name,
                uid=pod.uid,
                index=pod.index,
                phase=pod.phase,
                reason=next(filter(None, _reasons(obj, containers)), ""),
                deleted=pod.deleting,
                runs=runs,
            ),
            pod,
            current=current,
            previous={name: last - 1 for name, last in current.items() if name not in waiting},
        )

    def after(self, earlier: SeenPod) -> SeenPod:
        """This version, with the runs that only the earlier one still describes."""
        runs = {(run.container, run.restart): run for run in earlier.summary.runs}
        for run in self.summary.runs:
            known = runs.get((run.container, run.restart))
            if known is None or known.exit_code is None or known.reason == UNKNOWN_CONTAINER:
                runs[run.container, run.restart] = run
        return evolve(self, summary=evolve(self.summary, runs=tuple(runs.values())))

    def removed(self) -> SeenPod:
        return evolve(self, gone=True, summary=evolve(self.summary, deleted=True))

    def log_of(self, container: str, restart: int) -> Literal["current", "previous"] | None:
        """Which log to ask for to read a run, if either still holds it."""
        if self.gone:
            return None
        # A kubelet that has lost a container's status may still have its log.
        if self.current.get(container, restart) == restart:
            return "current"
        return "previous" if self.previous.get(container) == restart else None


def _runs(container: Json, pod_deleted: bool) -> Iterator[ContainerRun]:
    """The runs so far. A status describes the last two at most."""
    name, last = container["name"], container.get("restartCount") or 0
    state = container.get("state") or {}
    ends = {last - 1: (container.get("lastState") or {}).get("terminated")}
    if "terminated" in state:
        ends[last] = state["terminated"]
    elif "running" not in state:
        last_end = ends[last - 1]
        if not (last or last_end):
            return
        if last and _counts_its_next_run(container, last_end or {}, pod_deleted):
            last -= 1
        ends = {last: last_end}
    for restart in range(last + 1):
        end = ends.get(restart) or {}
        yield ContainerRun(
            container=name,
            restart=restart,
            ended=restart < last or "running" not in state,
            exit_code=end.get("exitCode"),
            reason=end.get("reason") or "",
        )


def _counts_its_next_run(container: Json, last_end: Json, pod_deleted: bool) -> bool:
    """Whether a waiting container's restartCount already includes the run that has yet to start.

    In CrashLoopBackOff it does not. It does once the next container has been created, and when the
    kubelet has lost the last one and means to replace it.
    """
    if last_end.get("reason") == UNKNOWN_CONTAINER:
        return not pod_deleted
    if container.get("containerID") and last_end.get("containerID"):
        return bool(container["containerID"] != last_end["containerID"])
    reason = ((container.get("state") or {}).get("waiting") or {}).get("reason")
    return not reason or reason in _ORDINARY_WAITS


def _reasons(pod: Json, containers: list[Json]) -> Iterator[str | None]:
    """Candidates for a pod's reason, the most telling first."""
    status = pod.get("status") or {}
    if why := (pod["metadata"].get("annotations") or {}).get(keys.STOP_REASON):
        yield f"stopped because {why}"
    yield status.get("reason")
    for condition in status.get("conditions") or ():
        match condition.get("type"), condition.get("status"):
            case ("DisruptionTarget", "True") | ("PodScheduled", "False"):
                yield condition.get("reason")
    for container in containers:
        reason = ((container.get("state") or {}).get("waiting") or {}).get("reason")
        if reason not in _ORDINARY_WAITS:
            yield reason
