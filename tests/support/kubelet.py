"""A scripted stand-in for a node, on any Backend: it only writes pod statuses.

Pods need `spec.nodeName` for their deletion to be graceful.
"""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress

from attrs import frozen

from jobcore import PODS, ApiError, BackendError
from jobcore.model.wire import format_time


@frozen
class Run:
    """A pod exits with this code after these seconds: never if None, and with no start if 0."""

    exit_code: int = 0
    seconds: float | None = 0


class ScriptedKubelet:
    """An async context manager. `seen` holds each pod as it first appeared, by UID."""

    def __init__(self, backend, namespace, script: Callable[[dict], Run] = lambda pod: Run()):
        self.seen = {}
        self._backend = backend
        self._namespace = namespace
        self._script = script
        self._stops = {}
        self._removed = set()
        self._turns = asyncio.Semaphore(32)

    async def __aenter__(self):
        self._task = asyncio.create_task(self._serve())
        return self

    async def __aexit__(self, *_):
        self._task.cancel()
        with suppress(asyncio.CancelledError):
            await self._task

    async def _serve(self):
        async with asyncio.TaskGroup() as self._group:
            while True:
                with suppress(BackendError):
                    await self._follow()
                await asyncio.sleep(0.2)

    async def _follow(self):
        page = await self._backend.list(PODS, self._namespace)
        for pod in page["items"]:
            self._observe(pod)
        version = page["metadata"]["resourceVersion"]
        watch = self._backend.watch(PODS, self._namespace, resource_version=version)
        async with aclosing(watch) as events:
            async for event in events:
                if event.type in ("ADDED", "MODIFIED"):
                    self._observe(event.object)

    def _observe(self, pod):
        metadata = pod["metadata"]
        uid = metadata["uid"]
        finished = pod["status"]["phase"] in ("Succeeded", "Failed")
        if uid not in self.seen:
            self.seen[uid] = pod
            self._stops[uid] = asyncio.Event()
            if not finished:
                self._group.create_task(self._run(pod, self._script(pod), self._stops[uid]))
        if "deletionTimestamp" in metadata or "activeDeadlineSeconds" in pod["spec"]:
            self._stops[uid].set()
        if finished and metadata.get("deletionGracePeriodSeconds") and uid not in self._removed:
            self._removed.add(uid)
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}}
            self._group.create_task(self._insist(self._backend.delete, pod, options))

    async def _run(self, pod, run, stop):
        exit_code = run.exit_code
        started = format_time(self._backend.clock.now())
        if run.seconds != 0:
            await self._report(pod, "Running", {"running": {"startedAt": started}})
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), run.seconds)
                exit_code = 143
        ended = {
            "exitCode": exit_code,
            "reason": "Error" if exit_code else "Completed",
            "startedAt": started,
            "finishedAt": format_time(self._backend.clock.now()),
        }
        await self._report(pod, "Failed" if exit_code else "Succeeded", {"terminated": ended})

    async def _report(self, pod, phase, state):
        ready = phase == "Running"
        status = {
            "phase": phase,
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "containerStatuses": [
                {"name": each["name"], "image": each["image"], "ready": ready, "state": state}
                for each in pod["spec"]["containers"]
            ],
        }
        patch = {"metadata": {"uid": pod["metadata"]["uid"]}, "status": status}
        await self._insist(self._backend.patch, pod, patch, subresource="status")

    async def _insist(self, write, pod, body, **options):
        """Outlasts an outage, and gives up if the pod is gone or has been replaced."""
        address = pod["metadata"]["namespace"], pod["metadata"]["name"]
        while True:
            try:
                async with self._turns:
                    return await write(PODS, *address, body, **options)
            except BackendError as error:
                if isinstance(error, ApiError) and error.code in (404, 409, 422):
                    return None
            await asyncio.sleep(0.2)
