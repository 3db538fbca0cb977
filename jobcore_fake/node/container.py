"""One run of a container, as a script's predicates and functions see it."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from attrs import field, frozen

from jobcore.model.keys import COMPLETION_INDEX
from jobcore.model.resources import JOBS, Resource
from jobcore.model.wire import Json
from jobcore_fake.node.environment import command_line, environment
from jobcore_fake.node.steps import FOREVER

if TYPE_CHECKING:
    from jobcore_fake.api import Objects

_REPLICA_SETS = Resource("apps", "v1", "replicasets", "ReplicaSet")


def owner_of(pod: Json) -> Json | None:
    """The reference to the object that controls a pod: its Job, whatever the kind."""
    references: list[Json] = pod["metadata"].get("ownerReferences") or []
    for reference in references:
        if reference.get("controller"):
            return reference
    return None


def index_of(pod: Json) -> int | None:
    text = (pod["metadata"].get("annotations") or {}).get(COMPLETION_INDEX, "")
    return int(text) if text.isdecimal() and len(text) < 20 else None


@frozen
class Container:
    """A container that is about to run. `pod` and `spec` are the stored JSON: only read them.

    `attempt` is 1 in the first pod of a Job, or of its index. Each later pod adds one, and so
    does each restart in place.
    """

    pod: Json = field(repr=False)
    spec: Json = field(repr=False)
    name: str
    attempt: int
    _api: Objects = field(repr=False)

    @property
    def image(self) -> str:
        """The image, as the spec names it."""
        return str(self.spec.get("image", ""))

    @property
    def job(self) -> str | None:
        """The name of its Job. None for a bare pod, or for a pod of a Deployment or the like."""
        owner = owner_of(self.pod)
        return owner["name"] if owner and owner["apiVersion"] != _REPLICA_SETS.api_version else None

    @property
    def workload(self) -> str | None:
        """The name of its Deployment, StatefulSet, DaemonSet or CronJob, or else of its owner."""
        if not (owner := owner_of(self.pod)):
            return None
        for resource, parent_kind in ((_REPLICA_SETS, "Deployment"), (JOBS, "CronJob")):
            if owner["kind"] == resource.kind:
                stored = self._api.peek(resource, self.pod["metadata"]["namespace"], owner["name"])
                if stored and (parent := owner_of(stored)) and parent["kind"] == parent_kind:
                    return str(parent["name"])
        return str(owner["name"])

    @property
    def index(self) -> int | None:
        """Its completion index. None unless the Job is Indexed."""
        return index_of(self.pod)

    @property
    def node(self) -> str | None:
        """The name of its pod's node. None while a script decides whether the pod gets one."""
        name: str | None = self.pod["spec"].get("nodeName")
        return name

    @property
    def env(self) -> dict[str, str]:
        """The variables that the spec sets, from ConfigMaps, Secrets and the downward API too."""
        return environment(self._api, self.pod, self.spec)

    @property
    def command(self) -> list[str]:
        """`command` then `args`, with each $(VARIABLE) expanded."""
        return command_line(self.spec, self.env)

    async def sleep(self, seconds: float) -> None:
        """Wait in the cluster's time."""
        await (asyncio.Event().wait() if seconds == FOREVER else self._api.clock.sleep(seconds))
