"""Words for people: why a pod failed, and why a Job is waiting."""

from collections.abc import Sequence

from jobcore.model.pod import Cause, Pod

_LONGEST_MESSAGE = 1024


def describe_failure(pod: Pod, *, lost: bool = False) -> str:
    if pod.stop_reason:
        return f"pod {pod.name} was stopped: {pod.stop_reason}"
    if lost:
        return f"pod {pod.name} was lost: node {pod.node} did not report its end"
    because = f" ({pod.disruption})" if pod.disruption else ""
    if crash := (pod.exits[0] if pod.exits else pod.last_crash):
        reason = f" ({crash.reason})" if crash.reason not in ("", "Error") else ""
        exited = f"exited with code {crash.code}{reason}{because}"
        return f"container {crash.container} of pod {pod.name} {exited}"
    if pod.obstacle:
        return f"pod {pod.name} never started: {describe_obstacle(pod.obstacle)}"
    if pod.restarts and not pod.finished:
        return f"pod {pod.name} had {plural(pod.restarts, 'restart')}"
    return f"pod {pod.name} {'was deleted' if pod.deleting else 'failed'}{because}"


def describe_obstacle(obstacle: Cause) -> str:
    named = obstacle.reason in obstacle.message
    return obstacle.message if named else f"{obstacle.message} ({obstacle.reason})"


def stuck_pods(pods: Sequence[Pod]) -> Cause | None:
    """What holds up the pod that has been stuck the longest."""
    stuck = [(pod.created_at, pod.name, pod.obstacle) for pod in pods if pod.obstacle]
    if not stuck:
        return None
    _, name, obstacle = min(stuck)
    others = f" (and {plural(len(stuck) - 1, 'other pod')})" if len(stuck) > 1 else ""
    return Cause(obstacle.reason, f"Pod {name}{others}: {obstacle.message}")


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def shortened(message: str) -> str:
    return message if len(message) <= _LONGEST_MESSAGE else message[: _LONGEST_MESSAGE - 3] + "..."
