"""Where the fake's own controller keeps the ledger of an ordinary Job.

On a real cluster such a Job is run by the built-in controller, and has no ledger annotation. So
here the annotation is taken off what the controller writes, and put back on what it reads.
"""

from __future__ import annotations

from collections import deque

from jobcore.backend import WatchEvent
from jobcore.model.keys import BUILTIN_MANAGER, LEDGER
from jobcore.model.resources import JOBS
from jobcore.model.wire import Json
from jobcore_fake.api import ApiServer


class HiddenLedgers:
    def __init__(self, api: ApiServer) -> None:
        self._api = api
        # By Job UID, each ledger with the first resourceVersion that it goes with. The older ones
        # are for the watch, which may be behind.
        self._ledgers: dict[str, deque[tuple[int, str]]] = {}

    def update_status(self, namespace: str | None, name: str, body: Json) -> Json:
        api = self._api
        old = api.get(JOBS, namespace, name)
        uid, annotations = old["metadata"]["uid"], dict(_annotations(body))
        ledger = annotations.pop(LEDGER, None)
        is_ordinary = old["spec"].get("managedBy", BUILTIN_MANAGER) == BUILTIN_MANAGER
        # A ledger that a client has put on the Job is no secret, and stays where it is.
        if ledger is None or not is_ordinary or LEDGER in _annotations(old):
            new = api.update_status(JOBS, namespace, name, body)
            self._ledgers.pop(uid, None)
            return new
        new = api.update_status(JOBS, namespace, name, _annotated(body, annotations))
        if ledger != _annotations(self.restore(old)).get(LEDGER):
            if _version(new) == _version(old):
                # The new version is what makes a write that carries the old ledger conflict.
                new = api.touch(JOBS, namespace, name)
            self._ledgers.setdefault(uid, deque()).append((_version(new), ledger))
        return self.restore(new)

    def restore(self, job: Json) -> Json:
        """The Job with the ledger that it had at its version."""
        history = self._ledgers.get(job["metadata"]["uid"], ())
        ledger = next((text for since, text in reversed(history) if since <= _version(job)), None)
        return job if ledger is None else _annotated(job, {LEDGER: ledger} | _annotations(job))

    def restore_watched(self, event: WatchEvent) -> WatchEvent:
        """`restore`, and forget the ledgers that the watch has now passed."""
        job = event.object
        restored, metadata = self.restore(job), job["metadata"]
        history = self._ledgers.get(metadata["uid"], deque())
        while len(history) > 1 and history[1][0] <= _version(job):
            history.popleft()
        if event.type == "DELETED":  # It may only have stopped matching the watch's selector.
            stored = self._api.peek(JOBS, metadata["namespace"], metadata["name"])
            if stored is None or stored["metadata"]["uid"] != metadata["uid"]:
                self._ledgers.pop(metadata["uid"], None)
        return WatchEvent(event.type, restored)


def _version(job: Json) -> int:
    return int(job["metadata"]["resourceVersion"])


def _annotations(job: Json) -> Json:
    return job["metadata"].get("annotations") or {}


def _annotated(job: Json, annotations: Json) -> Json:
    return job | {"metadata": job["metadata"] | {"annotations": annotations}}
