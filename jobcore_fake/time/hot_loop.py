"""Finds code that never rests, such as a reconciler that is woken by its own writes.

Virtual time cannot move until every task is blocked, so no timeout would end such a loop. A large
Job keeps the cluster busy too, and is told apart by its pods moving through their lives. An
operator with many objects is told apart by reaching objects that it has not yet touched.
"""

from __future__ import annotations

import asyncio
import os
import time
import traceback
from collections import Counter
from collections.abc import Callable
from itertools import dropwhile

from jobcore import Json, Resource
from jobcore.cli import printable
from jobcore.runtime.objects import controller_reference
from jobcore_fake.api import ApiServer
from jobcore_fake.jobs import JobKinds, ObjectKey, key_of
from jobcore_fake.time.errors import SpinError
from jobcore_fake.time.limits import WaitLimits
from jobcore_fake.time.settling import busy_tasks

_REWRITES = 100  # So many writes to one object mark it as the cause, and end the wait sooner.
_SOONER = 5
_WRITES_IN_A_PODS_LIFE = 20
_LONGEST_TURN = 0.25  # Seconds. One slow call is not a loop, so it is charged no more.
_ASYNCIO = os.path.dirname(asyncio.__file__)
_FAKE = os.path.dirname(os.path.dirname(__file__))


class HotLoopDetector:
    """It listens to the API server only while the event loop has been busy for long."""

    def __init__(self, api: ApiServer, kinds: JobKinds, limits: WaitLimits) -> None:
        self._api = api
        self._kinds = kinds
        self._limits = limits
        self._unsubscribe: Callable[[], None] | None = None
        self._checked_at = self._seconds = 0.0
        # Since the loop was last at rest
        self._touched: set[str] = set()  # The UIDs of what was written, and of its owners.
        self._pod_writes: dict[tuple[str, str], int] = {}  # Of managed pods only.
        self._job_edits: Counter[ObjectKey] = Counter()
        self._job_keeps_changing = False
        self._job_creator = ""
        # Since a Job's pod last moved on
        self._writes: Counter[ObjectKey] = Counter()
        self._culprit: ObjectKey | None = None
        self._writer = ""

    def still_busy(self) -> SpinError | None:
        now = time.thread_time()
        if self._unsubscribe is None:
            self._unsubscribe, self._checked_at = self._api.subscribe(None, self._on_write), now
        self._seconds += min(now - self._checked_at, _LONGEST_TURN)
        self._checked_at = now
        if len(self._job_edits) > self._limits.jobs_at_once:
            return self._error(f"written {len(self._job_edits):,} Jobs", self._job_creator)
        limit = self._limits.busy_seconds / (_SOONER if self._culprit else 1)
        if self._seconds <= limit:
            return None
        busy = f"kept the cluster busy for {limit:g} s of CPU time"
        return self._error(busy, self._writer, self._cause())

    def reset(self) -> None:
        if self._unsubscribe:
            self._unsubscribe()
        self._unsubscribe, self._job_keeps_changing = None, False
        self._pod_writes.clear()
        self._job_edits.clear()
        self._touched.clear()
        self._excuse()

    def _excuse(self) -> None:
        self._seconds, self._culprit, self._writer = 0.0, None, ""
        self._writes.clear()

    def _on_write(self, _: str, resource: Resource, old: Json | None, new: Json | None) -> None:
        obj = new or old or {}
        if self._reaches_an_untouched_object(obj, is_created=old is None):
            self._excuse()
        is_pod = resource.plural == "pods" and not resource.group
        if is_pod and not self._job_keeps_changing:
            name = obj["metadata"]["namespace"], obj["metadata"]["name"]
            if (earlier := self._pod_writes.get(name, 0)) or self._is_managed(obj):
                self._pod_writes[name] = earlier + 1
                if earlier < _WRITES_IN_A_PODS_LIFE:
                    self._excuse()
                    return
        key = key_of(resource, obj)
        # A rollout changes its ReplicaSets once for each pod, but not its Deployment.
        is_workload = resource.group == "apps" and not controller_reference(obj)
        runs_pods = is_workload or resource in self._kinds.by_resource
        if runs_pods and _generation(old) != _generation(new):
            # Pods are no excuse when a loop keeps changing the Job that they are for.
            self._job_edits[key] += 1
            self._job_keeps_changing |= self._job_edits[key] > _REWRITES
            if len(self._job_edits) == self._limits.jobs_at_once:
                self._job_creator = _callers()
        self._writes[key] += 1
        if self._writes[key] == _REWRITES and not self._culprit:
            self._culprit, self._writer = key, _callers()
        elif len(self._writes) == _REWRITES and not self._writer:
            self._writer = _callers()

    def _reaches_an_untouched_object(self, obj: Json, *, is_created: bool) -> bool:
        """Itself or its owner. A loop runs out of those: what it creates counts as touched."""
        uid, owner = obj["metadata"]["uid"], controller_reference(obj)
        if is_created:
            self._touched.add(uid)
        untouched = {uid, owner["uid"] if owner else uid} - self._touched
        self._touched |= untouched
        return bool(untouched)

    def _is_managed(self, pod: Json) -> bool:
        owner = controller_reference(pod) or {}
        return bool(owner.get("apiVersion") == "apps/v1" or self._kinds.owner_key(pod))

    def _error(self, what: str, writer: str, cause: str = "") -> SpinError:
        heading = f"a hot loop has {what} at one virtual instant"
        error = SpinError(printable(f"{heading}: {cause}" if cause else heading))
        if writer:
            error.add_note(f"One of the writes came from:\n{writer}")
        error.add_note(self._limits.hint)
        return error

    def _cause(self) -> str:
        if self._culprit:
            resource, namespace, name = self._culprit
            return (
                f"{resource.kind} {'/'.join(filter(None, (namespace, name)))} was written "
                f"{self._writes[self._culprit]:,} times. Does each write cause the next?"
            )
        if len(self._writes) >= _REWRITES:
            kind, count = Counter(key[0].kind for key in self._writes).most_common(1)[0]
            return f"{count:,} objects of kind {kind} were written"
        tasks = busy_tasks(asyncio.get_running_loop())
        return f"{tasks} keeps running without waiting for the clock"


def _generation(obj: Json | None) -> object:
    return obj and obj["metadata"].get("generation")


def _callers() -> str:
    """The stack of the task that is writing now, less the frames of asyncio and of the fake."""
    stack = traceback.extract_stack()
    task = [*dropwhile(lambda frame: frame.filename.startswith(_FAKE), reversed(stack))]
    depth = next((i for i, f in enumerate(task) if f.filename.startswith(_ASYNCIO)), len(task))
    return "".join(traceback.format_list(task[:depth][::-1])).rstrip()
