"""What a Job's or a pod's JSON says to someone who waits. Nothing here does I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal

from attrs import evolve, frozen

from jobcore.model import keys
from jobcore.model.wire import Json
from jobcore.waiting.summaries import ContainerRun, JobSummary, PodSummary

_STATES = ("Complete", "Failed", "FailureTarget", "SuccessCriteriaMet", "Suspended")
_FAILURE_EVENTS = (
    "BackoffLimitExceeded",
    "DeadlineExceeded",
    "FailedIndexes",
    "MaxFailedIndexesExceeded",
    "PodFailurePolicy",
)
_ORDINARY_WAITS = ("ContainerCreating", "PodInitializing")

# The kubelet's reason for a container that it never started, or has lost.
UNKNOWN_CONTAINER = "ContainerStatusUnknown"


def summarize_job(kind: str, job: Json) -> JobSummary:
    metadata, status = job["metadata"], job.get("status") or {}
    holding = {
        each.get("type"): each
        for each in status.get("conditions") or ()
        if each.get("status") == "True"
    }
    state = next((each for each in _STATES if each in holding), "Running")
    cause, waiting = holding.get(state, {}), holding.get(keys.WAITING, {})
    return JobSummary(
        kind=kind,
        namespace=metadata["namespace"],
        name=metadata["name"],
        uid=metadata["uid"],
        state=state,
        reason=cause.get("reason") or "",
        message=cause.get("message") or "",
        waiting=": ".join(filter(None, (waiting.get("reason"), waiting.get("message")))),
        completions=(job.get("spec") or {}).get("completions"),
        active=status.get("active") or 0,
        succeeded=status.get("succeeded") or 0,
        failed=status.get("failed") or 0,
    )


def concluded_by(event: Json, job: JobSummary) -> JobSummary:
    """The Job with the result that one of its events announces. Events outlive a Job's TTL."""
    reason = event.get("reason") or ""
    if reason != "Completed" and reason not in _FAILURE_EVENTS:
        return job
    state = "Complete" if reason == "Completed" else "Failed"
    return evolve(job, state=state, reason=reason, message=event.get("message") or "", waiting="")


@frozen
class SeenPod:
    """A pod at one version."""

    summary: PodSummary
    created: str
    owner: str | None
    # Kubernetes serves two logs of a container: the current and the previous. These are their runs.
    current: Mapping[str, int]
    previous: Mapping[str, int]
    gone: bool = False

    @classmethod
    def from_json(cls, pod: Json) -> SeenPod:
        metadata, status = pod["metadata"], pod.get("status") or {}
        containers = [
            *(status.get("initContainerStatuses") or ()),
            *(status.get("containerStatuses") or ()),
        ]
        runs = tuple(run for container in containers for run in _runs(container))
        current = {run.container: run.restart for run in runs}
        # While a container waits to restart, both logs are those of its last run.
        waiting = {each["name"] for each in containers if "waiting" in (each.get("state") or {})}
        owners = metadata.get("ownerReferences") or ()
        return cls(
            PodSummary(
                name=metadata["name"],
                uid=metadata["uid"],
                index=_index(metadata),
                phase=status.get("phase") or "Pending",
                reason=next(filter(None, _reasons(pod, containers)), ""),
                deleted=bool(metadata.get("deletionTimestamp")),
                runs=runs,
            ),
            created=metadata.get("creationTimestamp") or "",
            owner=next((each["uid"] for each in owners if each.get("controller")), None),
            current=current,
            previous={name: last - 1 for name, last in current.items() if name not in waiting},
        )

    def after(self, earlier: SeenPod) -> SeenPod:
        """This version, with the runs that only the earlier one still describes."""
        runs = {(run.container, run.restart): run for run in earlier.summary.runs}
        for run in self.summary.runs:
            known = runs.get((run.container, run.restart))
            if known is None or known.exit_code is None:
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


def _runs(container: Json) -> Iterator[ContainerRun]:
    """The runs so far. A status describes the last two at most."""
    name, last = container["name"], container.get("restartCount") or 0
    state = container.get("state") or {}
    ends = {last - 1: (container.get("lastState") or {}).get("terminated")}
    if "terminated" in state:
        ends[last] = state["terminated"]
    elif "running" not in state:
        # restartCount rises only when the next run starts.
        ends = {last: ends[last - 1]}
        if not ends[last] and not last:
            return
    for restart in range(last + 1):
        end = ends.get(restart) or {}
        yield ContainerRun(
            container=name,
            restart=restart,
            ended=restart < last or "running" not in state,
            exit_code=end.get("exitCode"),
            reason=end.get("reason") or "",
        )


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


def _index(metadata: Json) -> int | None:
    text = (metadata.get("annotations") or {}).get(keys.COMPLETION_INDEX) or ""
    return int(text) if text.isdecimal() and len(text) <= 10 else None
