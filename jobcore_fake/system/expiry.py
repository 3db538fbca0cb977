"""The controllers that act on an object once its time has come: Job TTL, and pod GC."""

from abc import ABC, abstractmethod

from jobcore import JOBS, PODS, Json, Resource
from jobcore.clock import Timer
from jobcore.model.wire import parse_time
from jobcore_fake.api import ApiServer

_POD_SWEEP_PERIOD = 20


class _Timed(ABC):
    """Keeps at most one timer for each object, in step with its latest state."""

    resource: Resource

    def __init__(self, api: ApiServer) -> None:
        self._api = api
        self._timers: dict[str, Timer] = {}
        api.subscribe(self.resource, self._on_write)

    @abstractmethod
    def delay(self, obj: Json) -> float | None:
        """Seconds until the object is due, or None if it never is."""

    @abstractmethod
    def act(self, obj: Json) -> None: ...

    def _on_write(self, _: str, __: Resource, old: Json | None, new: Json | None) -> None:
        if old and (timer := self._timers.pop(old["metadata"]["uid"], None)):
            timer.cancel()
        if new and (delay := self.delay(new)) is not None:
            timer = self._api.clock.call_later(delay, lambda: self.act(new))
            self._timers[new["metadata"]["uid"]] = timer


class JobExpiry(_Timed):
    """Deletes a finished Job, with its pods, after ttlSecondsAfterFinished."""

    resource = JOBS

    def delay(self, obj: Json) -> float | None:
        ttl: int | None = obj["spec"].get("ttlSecondsAfterFinished")
        if ttl is None or "deletionTimestamp" in obj["metadata"]:
            return None
        for condition in obj["status"].get("conditions", ()):
            ended = condition["type"] in ("Complete", "Failed") and condition["status"] == "True"
            if ended and condition.get("lastTransitionTime"):
                return parse_time(condition["lastTransitionTime"]) + ttl - self._api.clock.now()
        return None

    def act(self, obj: Json) -> None:
        meta = obj["metadata"]
        self._api.delete(JOBS, meta["namespace"], meta["name"], {"propagationPolicy": "Foreground"})


class PodCollector(_Timed):
    """Marks a deleted pod as Failed if it has no node, since no kubelet ever will."""

    resource = PODS

    def delay(self, obj: Json) -> float | None:
        if "deletionTimestamp" not in obj["metadata"] or "nodeName" in obj["spec"]:
            return None
        if obj["status"].get("phase") in ("Succeeded", "Failed"):
            return None
        return _POD_SWEEP_PERIOD - self._api.clock.now() % _POD_SWEEP_PERIOD

    def act(self, obj: Json) -> None:
        ended = {"phase": "Failed", "observedGeneration": obj["metadata"]["generation"]}
        self._api.overwrite(PODS, obj | {"status": obj["status"] | ended})
