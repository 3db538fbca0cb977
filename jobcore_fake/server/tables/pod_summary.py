"""The READY, STATUS and RESTARTS that `kubectl get pods` shows for a pod."""

from __future__ import annotations

from jobcore.model.wire import Json
from jobcore_fake.server.tables.ages import age


def readiness(pod: Json) -> str:
    status, sidecars = pod.get("status", {}), _sidecars(pod)
    counted = [each for each in status.get("initContainerStatuses", ()) if each["name"] in sidecars]
    counted += [each for each in status.get("containerStatuses", ()) if _state(each, "running")]
    ready = sum(bool(each.get("ready")) for each in counted)
    return f"{ready}/{len(pod['spec']['containers']) + len(sidecars)}"


def restarts(pod: Json, now: float) -> str:
    status, sidecars = pod.get("status", {}), _sidecars(pod)
    counted = status.get("initContainerStatuses", [])
    if _initialized(pod):
        counted = [each for each in counted if each["name"] in sidecars]
        counted += status.get("containerStatuses", ())
    count = sum(each.get("restartCount", 0) for each in counted)
    ends = (each.get("lastState", {}).get("terminated", {}).get("finishedAt") for each in counted)
    latest = max(filter(None, ends), default=None)
    return f"{count} ({age(latest, now)} ago)" if count and latest else str(count)


def summary(pod: Json) -> str:
    status = pod.get("status", {})
    phase = status.get("phase", "")
    if "deletionTimestamp" in pod["metadata"] and phase not in ("Succeeded", "Failed"):
        return "Terminating"
    gated = _condition(pod, "PodScheduled").get("reason") == "SchedulingGated"
    fallback = "SchedulingGated" if gated else status.get("reason") or phase
    containers = _containers_summary(pod) if _initialized(pod) else None
    return containers or _init_summary(pod) or fallback


def _containers_summary(pod: Json) -> str | None:
    statuses = pod.get("status", {}).get("containerStatuses", ())
    first = next(filter(None, map(_reason, statuses)), None)
    if first != "Completed":
        return first
    if not any(each.get("ready") and _state(each, "running") for each in statuses):
        return first
    return "Running" if _condition(pod, "Ready").get("status") == "True" else "NotReady"


def _init_summary(pod: Json) -> str | None:
    """What holds up the first init container that is not done, if there is one."""
    sidecars = _sidecars(pod)
    for done, each in enumerate(pod.get("status", {}).get("initContainerStatuses", ())):
        if _exit_code(each) == 0 or (each["name"] in sidecars and each.get("started")):
            continue
        if (reason := _reason(each)) and reason != "PodInitializing":
            return f"Init:{reason}"
        return f"Init:{done}/{len(pod['spec'].get('initContainers', ()))}"
    return None


def _initialized(pod: Json) -> bool:
    return not _init_summary(pod) or _condition(pod, "Initialized").get("status") == "True"


def _reason(container: Json) -> str | None:
    state = container.get("state", {})
    if (end := state.get("terminated")) is None:
        return str(state.get("waiting", {}).get("reason", "")) or None
    by_number = (
        f"Signal:{end['signal']}" if end.get("signal") else f"ExitCode:{_exit_code(container)}"
    )
    return str(end.get("reason") or by_number)


def _exit_code(container: Json) -> int | None:
    end = container.get("state", {}).get("terminated")
    return None if end is None else int(end.get("exitCode", 0))


def _state(container: Json, name: str) -> bool:
    return name in container.get("state", {})


def _sidecars(pod: Json) -> set[str]:
    containers = pod["spec"].get("initContainers", ())
    return {each["name"] for each in containers if each.get("restartPolicy") == "Always"}


def _condition(pod: Json, kind: str) -> Json:
    conditions = pod.get("status", {}).get("conditions", ())
    return next((each for each in conditions if each.get("type") == kind), {})
