"""Looking up why pods stay in ContainerCreating, so that their Jobs can say so."""

import asyncio
import logging
from collections.abc import Callable

from attrs import evolve

from jobcore.backend import Backend, BackendError
from jobcore.model.pod import Cause, Owner, Pod
from jobcore.pod_events import SLOW_START_SECONDS, read_obstacle

logger = logging.getLogger(__name__)


class SlowStarts:
    """Events are costly to list, so ask about one pod of each Job, and one Job at a time."""

    def __init__(self, backend: Backend, on_news: Callable[[Pod], None]) -> None:
        self._backend = backend
        self._on_news = on_news
        self._creating: dict[str, Pod] = {}  # By UID, the oldest first.
        self._obstacles: dict[str, Cause | None] = {}
        self._some_are_creating = asyncio.Event()

    def replace(self, old: Pod | None, new: Pod | None) -> None:
        if old and old.creating and not (new and new.creating and new.uid == old.uid):
            del self._creating[old.uid]
            self._obstacles.pop(old.uid, None)
        if new and new.creating:
            self._creating[new.uid] = new
            self._some_are_creating.set()

    def with_obstacles(self, pods: list[Pod]) -> list[Pod]:
        if not (found := self._obstacles):
            return pods
        return [evolve(pod, obstacle=found[pod.uid]) if pod.uid in found else pod for pod in pods]

    async def keep_looking(self) -> None:
        while True:
            await self._some_are_creating.wait()
            await self._look_after_a_while()
            if not self._creating:
                self._some_are_creating.clear()

    async def _look_after_a_while(self) -> None:
        earlier = list(self._creating)
        await self._backend.clock.sleep(SLOW_START_SECONDS, background=True)
        oldest: dict[Owner | None, Pod] = {}
        for pod in filter(None, map(self._creating.get, earlier)):
            oldest.setdefault(pod.owner, pod)
        for pod in oldest.values():
            try:
                obstacle = await read_obstacle(self._backend, pod)
            except BackendError as error:
                logger.info("Cannot read why pod %s has not started: %s", pod.name, error)
                continue
            if pod.uid in self._creating and obstacle != self._obstacles.get(pod.uid):
                self._obstacles[pod.uid] = obstacle
                self._on_news(pod)
