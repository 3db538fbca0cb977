"""What all the pods share, whichever node they are on."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count

from jobcore.backend import ApiError
from jobcore.model.resources import EVENTS, Resource
from jobcore.model.wire import Json, format_time
from jobcore_fake.api import NodeApi
from jobcore_fake.node.backlog import Backlog
from jobcore_fake.node.functions import Functions
from jobcore_fake.node.notes import Notes
from jobcore_fake.node.pool import NodePool
from jobcore_fake.node.processes import Processes
from jobcore_fake.node.progress import Scripts
from jobcore_fake.node.references import Missing
from jobcore_fake.node.sandbox import WriteAccount
from jobcore_fake.node.scheduler import Scheduler


class Host:
    """The process that plays every node. It has the scripts, and runs commands and functions."""

    def __init__(
        self, api: NodeApi, nodes: NodePool, notes: Notes, write_account: WriteAccount
    ) -> None:
        self.api = api
        self.nodes = nodes
        self.notes = notes
        self.scheduler = Scheduler(api, nodes, notes)
        self.backlog = Backlog(api.clock)
        self.errors: list[BaseException] = []
        self.scripts = Scripts(self.errors.append)
        self.processes = Processes(api.clock, write_account)
        self.functions = Functions(self.errors.append)
        self._awaited: dict[tuple[str, str, str], dict[object, Callable[[], None]]] = {}
        self._events = count(1)

    def await_object(self, missing: Missing, waiter: object, retry: Callable[[], None]) -> None:
        """Call `retry` once, after the next write of the object."""
        key = missing.resource.plural, missing.namespace, missing.name
        self._awaited.setdefault(key, {})[waiter] = retry

    def on_write(self, resource: Resource, obj: Json) -> None:
        if self._awaited:
            key = resource.plural, obj["metadata"].get("namespace", ""), obj["metadata"]["name"]
            for retry in self._awaited.pop(key, {}).values():
                self.api.clock.call_later(0, retry)

    def unassumed(self, missing: Iterable[Missing]) -> list[Missing]:
        """What a pod must wait for. With `assume_exists`, the rest is only noted."""
        awaited = []
        for each in missing:
            if self.notes.assume and each.can_be_assumed:
                self.notes.assume(str(each))
            else:
                awaited.append(each)
        return awaited

    def warn(self, pod: Json, reason: str, message: str, component: str) -> None:
        """Record a Warning event about a pod."""
        metadata, now = pod["metadata"], format_time(self.api.clock.now())
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": f"{metadata['name'][:236]}.{next(self._events):016x}"},
            "involvedObject": {
                "apiVersion": "v1",
                "kind": "Pod",
                **{key: metadata[key] for key in ("namespace", "name", "uid")},
            },
            "type": "Warning",
            "reason": reason,
            "message": message,
            "source": {"component": component},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        with suppress(ApiError):  # The namespace may be on its way out.
            self.api.create(EVENTS, metadata["namespace"], event)
