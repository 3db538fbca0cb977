"""What the kubelet knows of a pod and its containers."""

from __future__ import annotations

from operator import attrgetter
from typing import Literal, TypeAlias

from jobcore.model.wire import Json
from jobcore_fake.node.execution import Execution
from jobcore_fake.node.node import Node

Role: TypeAlias = Literal["init", "sidecar", "main"]

_is_running = attrgetter("running")
_CREATING = {"reason": "ContainerCreating"}
_INITIALIZING = {"reason": "PodInitializing"}


class ContainerState:
    """One container of a pod. While it is `waiting`, `latest` is its last run, if any."""

    __slots__ = (
        "backoff",
        "begun",
        "earlier",
        "latest",
        "name",
        "restart_policy",
        "restarts",
        "role",
        "running",
        "spec",
        "waiting",
    )

    def __init__(self, spec: Json, role: Role, waiting: Json, pod_policy: str) -> None:
        self.spec = spec
        self.name: str = spec["name"]
        self.role = role
        self.restart_policy: str = spec.get("restartPolicy") or (
            "OnFailure" if role == "init" and pod_policy == "Always" else pod_policy
        )
        self.waiting: Json | None = waiting
        self.begun = False  # Its turn to start has come, though it may still be waiting.
        self.latest: Execution | None = None
        self.earlier: Execution | None = None
        self.running = False
        self.restarts = 0
        self.backoff = 0.0

    @property
    def succeeded(self) -> bool:
        return self.latest is not None and self.latest.exit_code == 0

    @property
    def failed(self) -> bool:
        return self.latest is not None and bool(self.latest.exit_code)

    @property
    def ready(self) -> bool:
        if self.role == "init":
            return self.succeeded
        return self.running and self.latest is not None and self.latest.ready

    @property
    def lets_next_start(self) -> bool:
        """For an init container. A sidecar need only have started."""
        return self.succeeded if self.role == "init" else self.running

    @property
    def should_restart(self) -> bool:
        """For a container that has exited. Restart is the only action that a rule can have."""
        code = self.latest.exit_code if self.latest else None
        if self.role == "init" and code == 0:
            return False
        for rule in self.spec.get("restartPolicyRules", ()):
            codes = rule["exitCodes"]
            if (code in codes.get("values", ())) == (codes["operator"] == "In"):
                return True
        return self.restart_policy == "Always" or (self.restart_policy == "OnFailure" and code != 0)

    @property
    def last_state(self) -> Execution | None:
        return self.latest if self.waiting else self.earlier

    def give_up(self) -> None:
        """The pod is over, so the container waits for nothing any more."""
        if self.latest or (self.waiting and self.waiting["reason"] != "PodInitializing"):
            self.waiting = None


def _init_container(spec: Json, pod_policy: str) -> ContainerState:
    role: Role = "sidecar" if spec.get("restartPolicy") == "Always" else "init"
    return ContainerState(spec, role, _INITIALIZING, pod_policy)


class PodState:
    """`pod` is the latest stored JSON."""

    __slots__ = (
        "containers",
        "failure",
        "inits",
        "kill_at",
        "mains",
        "mounted",
        "node",
        "over",
        "placement",
        "pod",
        "removed",
    )

    node: Node  # Set together with `placement`.

    def __init__(self, pod: Json) -> None:
        self.pod = pod
        inits = pod["spec"].get("initContainers") or ()
        waiting = _INITIALIZING if inits else _CREATING
        policy, mains = pod["spec"].get("restartPolicy") or "Always", pod["spec"]["containers"]
        self.mains = tuple([ContainerState(spec, "main", waiting, policy) for spec in mains])
        self.inits = tuple([_init_container(spec, policy) for spec in inits]) if inits else ()
        self.containers = self.inits + self.mains
        self.placement: Json = {}  # Its addresses and start time. Empty until a node has it.
        self.mounted = False  # Its volumes are there. Until then it has no sandbox, and no IP.
        self.failure: Json | None = None  # The reason and message, if the kubelet fails the pod.
        self.kill_at: float | None = None  # The end of the grace period, once it is stopping.
        self.removed = False  # The API server no longer has the pod.
        self.over = False  # Its containers have stopped for good.

    def any_running(self) -> bool:
        return any(map(_is_running, self.containers))

    @property
    def waiting_to_start(self) -> Json:
        return _INITIALIZING if self.inits else _CREATING

    @property
    def on_dead_node(self) -> bool:
        return bool(self.placement) and not self.node.alive

    def placed(self) -> Json:
        """The pod on its node. To save a write, it is bound together with its first status."""
        pod = self.pod
        if not self.placement or ("podIP" in pod["status"] and "nodeName" in pod["spec"]):
            return pod
        spec = {"nodeName": self.node.name, **pod["spec"]}
        return {**pod, "spec": spec, "status": {**pod["status"], **self.placement}}

    def outcome(self) -> str:
        """PodCompleted or PodFailed, once nothing but sidecars is left to run."""
        if self.failure:
            return "PodFailed"
        for init in self.inits:
            if init.role == "init" and init.failed and not init.should_restart:
                return "PodFailed"
        failed = False
        for main in self.mains:
            if (
                main.latest is None
                or main.running
                or (self.kill_at is None and main.should_restart)
            ):
                return ""
            failed |= main.failed
        return "PodFailed" if failed else "PodCompleted"
