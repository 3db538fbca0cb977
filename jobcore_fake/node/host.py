"""What all the pods share, whichever node they are on."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from itertools import count

from jobcore.backend import ApiError
from jobcore.model.resources import EVENTS
from jobcore.model.wire import Json, format_time
from jobcore_fake.api import ApiServer
from jobcore_fake.node.functions import Functions
from jobcore_fake.node.pool import NodePool
from jobcore_fake.node.processes import Processes
from jobcore_fake.node.progress import Scripts
from jobcore_fake.node.sandbox import WriteAccount


class Host:
    """The process that plays every node. It has the scripts, and runs commands and functions."""

    def __init__(self, api: ApiServer, nodes: NodePool, write_account: WriteAccount) -> None:
        self.api = api
        self.nodes = nodes
        self.errors: list[BaseException] = []
        self.scripts = Scripts(self.errors.append)
        self.processes = Processes(api.clock, write_account)
        self.functions = Functions(self.errors.append)
        self.awaiting_config: list[Callable[[], None]] = []
        self.plays_every_scheduler = False
        self._events = count(1)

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
