"""A Deployment's next status: its counts, and what its conditions say of the rollout."""

from jobcore import Json
from jobcore.model.wire import format_time, parse_time
from jobcore.runtime import find_condition
from jobcore_fake.system.workloads.deployment_sizes import fewest_available, size

CREATE_ERROR = "ReplicaSetCreateError"
_DONE, _TIMED_OUT = "NewReplicaSetAvailable", "ProgressDeadlineExceeded"
_NO_DEADLINE = 2**31 - 1


class DeploymentStatus:
    def __init__(self, deployment: Json, now: float) -> None:
        self._deployment, self._before, self._now = deployment, deployment["status"], now
        self._deadline: int = deployment["spec"]["progressDeadlineSeconds"]
        self._conditions = {each["type"]: each for each in self._before.get("conditions", ())}
        self._counts: dict[str, int] = {}
        self.collisions: int = self._before.get("collisionCount", 0)
        # Resuming renews the condition, which starts the deadline afresh.
        if deployment["spec"].get("paused") and self._progress != _TIMED_OUT:
            self.set_progress("Unknown", "DeploymentPaused", "Deployment is paused")
        elif self._progress == "DeploymentPaused":
            self.set_progress("Unknown", "DeploymentResumed", "Deployment is resumed")

    @property
    def is_complete(self) -> bool:
        counts = (self._counts[key] for key in ("replicas", "updatedReplicas", "availableReplicas"))
        return set(counts) == {size(self._deployment)}

    def fields(self) -> Json:
        return {key: count or None for key, count in self._counts.items()} | {
            "observedGeneration": self._deployment["metadata"]["generation"],
            "collisionCount": self.collisions or self._before.get("collisionCount"),
            "conditions": [*self._conditions.values()],
        }

    def count(self, new: Json | None, old: list[Json]) -> None:
        every = [*old, new] if new else old
        for key in ("replicas", "readyReplicas", "availableReplicas"):
            self._counts[key] = sum(rs["status"].get(key, 0) for rs in every)
        available = self._counts["availableReplicas"]
        self._counts["updatedReplicas"] = new["status"]["replicas"] if new else 0
        self._counts["unavailableReplicas"] = max(0, sum(map(size, every)) - available)
        if available >= fewest_available(self._deployment):
            message = "Deployment has minimum availability."
            self._set("Available", "True", "MinimumReplicasAvailable", message)
        else:
            message = "Deployment does not have minimum availability."
            self._set("Available", "False", "MinimumReplicasUnavailable", message)

    def judge_progress(self, new: Json | None, old: list[Json]) -> float | None:
        """Call this after `count`. Returns the seconds until the progress deadline has passed."""
        about = new or self._deployment
        subject = f'{about["kind"]} "{about["metadata"]["name"]}"'
        if new and not self._progress:
            message = f'Found new replica set "{new["metadata"]["name"]}"'
            self.set_progress("True", "FoundNewReplicaSet", message)
        if self._deadline == _NO_DEADLINE:
            self._conditions.pop("Progressing", None)
        elif self._progress == _DONE and not _outdated(self._counts):
            pass  # Neither scaling nor a failing pod reopens a finished rollout.
        elif self.is_complete:
            self.set_progress("True", _DONE, f"{subject} has successfully progressed.")
        elif self._has_advanced():
            message = f"{subject} is progressing."
            self._set("Progressing", "True", "ReplicaSetUpdated", message, renew=True)
        elif (left := self._time_left()) is not None and left <= 0:
            self.set_progress("False", _TIMED_OUT, f"{subject} has timed out progressing.")
        failures = (find_condition(rs, "ReplicaFailure") for rs in (new, *old) if rs)
        if failure := next(filter(None, failures), None):
            reason, message = failure.get("reason", ""), failure.get("message", "")
            self._set("ReplicaFailure", failure["status"], reason, message)
        else:
            self._conditions.pop("ReplicaFailure", None)
        return self._time_left()

    def set_progress(self, status: str, reason: str, message: str) -> None:
        if self._deadline != _NO_DEADLINE:
            self._set("Progressing", status, reason, message)

    @property
    def _progress(self) -> str | None:
        reason: str | None = self._conditions.get("Progressing", {}).get("reason")
        return reason

    def _has_advanced(self) -> bool:
        rising = ("updatedReplicas", "readyReplicas", "availableReplicas")
        has_risen = any(self._counts[key] > self._before.get(key, 0) for key in rising)
        return has_risen or _outdated(self._counts) < _outdated(self._before)

    def _time_left(self) -> float | None:
        if self._progress in (None, _DONE, _TIMED_OUT, CREATE_ERROR):
            return None
        since = self._conditions["Progressing"].get("lastUpdateTime")
        return parse_time(since) + self._deadline + 1 - self._now if since else 0

    def _set(
        self, type: str, status: str, reason: str, message: str, *, renew: bool = False
    ) -> None:
        old, now = self._conditions.get(type, {}), format_time(self._now)
        if renew or (old.get("status"), old.get("reason")) != (status, reason):
            since = old.get("status") == status and old.get("lastTransitionTime")
            self._conditions.pop(type, None)  # A condition that changes moves to the end.
            self._conditions[type] = {
                "type": type,
                "status": status,
                "lastUpdateTime": now,
                "lastTransitionTime": since or now,
                "reason": reason,
                "message": message,
            }


def _outdated(counts: Json) -> int:
    return int(counts.get("replicas", 0) - counts.get("updatedReplicas", 0))
