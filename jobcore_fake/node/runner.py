"""A pod's containers: the order in which they start, when they restart, and how they stop."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from hashlib import blake2s
from typing import Protocol

from jobcore.model.wire import format_duration
from jobcore_fake.node.container import Container
from jobcore_fake.node.execution import SIGKILL_EXIT, Execution, play
from jobcore_fake.node.host import Host
from jobcore_fake.node.messages import waiting_message
from jobcore_fake.node.progress import PodStep
from jobcore_fake.node.references import Missing, missing_from_environment
from jobcore_fake.node.state import ContainerState, PodState
from jobcore_fake.node.steps import FOREVER, Behaviour, Exec, ImageError, Run, Scripted

_UNSCRIPTED = Run()
_UNSCRIPTED_LONG_RUNNING = Run(duration=FOREVER, on_sigterm=0)
_FIRST_BACKOFF = 10.0
_LONGEST_BACKOFF = 300.0
_BACKOFF_RESETS_AFTER = 600.0


class PodLoop(Protocol):
    """What the containers need of their pod's worker."""

    def sync(self) -> None: ...
    def act_and_sync(self, action: Callable[[], object]) -> None: ...
    def set_timer(self, key: object, delay: float, action: Callable[[], object]) -> None: ...
    def disrupt(self, by: str) -> None: ...


class ContainerRunner:
    __slots__ = ("_host", "_scripts", "_state", "_worker")

    def __init__(self, host: Host, state: PodState, worker: PodLoop) -> None:
        self._host, self._state, self._worker = host, state, worker
        self._scripts = host.scripts.for_new_pod(state.pod)

    def start_next(self) -> None:
        """Each init container waits for the one before it, and the main ones for them all."""
        state = self._state
        for position, container in enumerate(state.inits):
            if not container.begun:
                self._begin(container)
            if not container.lets_next_start and not state.containers[position + 1].begun:
                return
        for container in state.mains:
            if not container.begun:
                self._begin(container)

    def terminate_next(self) -> None:
        """Send SIGTERM. Sidecars go last, and in the reverse of their order."""
        running = [container for container in self._state.containers if container.running]
        for container in [c for c in running if c.role != "sidecar"] or running[-1:]:
            if container.latest:
                container.latest.terminate()

    def kill(self) -> None:
        for container in self._state.containers:
            if container.latest:
                container.latest.exit(SIGKILL_EXIT)

    def next_run(self, container: ContainerState) -> Container:
        """The container's coming run, as scripts see it."""
        attempt = self._scripts.number + container.restarts + (container.latest is not None)
        pod = self._state.placed()
        return Container(pod, container.spec, container.name, attempt, self._host.api)

    def take_pod_step(self, kind: type[PodStep]) -> PodStep | None:
        """Take a step of this kind from the first container whose script has such a step next."""
        if kind in self._host.scripts.kinds_of_step:
            for container in self._state.containers:
                if step := self._scripts.take_if(
                    kind, partial(self.next_run, container), container.role == "sidecar"
                ):
                    return step
        return None

    # Starting

    def _begin(self, container: ContainerState, *, pulled: bool = False) -> None:
        container.begun = True
        sidecar = container.role == "sidecar"
        describe = partial(self.next_run, container)
        if missing := self._host.unassumed(self._missing_for(container)):
            # The image is pulled first. The script's other steps are kept for a real run.
            if not pulled and (failure := self._scripts.take_if(ImageError, describe, sidecar)):
                self._wait_for_image(container, failure)
            else:
                self._wait_for_config(
                    container, missing[0], partial(self._begin, container, pulled=True)
                )
            return
        step = self._scripts.take(describe, sidecar, pulled=pulled)
        if step is None:
            step = _UNSCRIPTED_LONG_RUNNING if container.restart_policy == "Always" else _UNSCRIPTED
        if isinstance(step, ImageError):
            self._wait_for_image(container, step)
        else:
            self._start(container, step)

    def _wait_for_image(self, container: ContainerState, step: ImageError) -> None:
        message = waiting_message(step.reason, container.spec.get("image", ""))
        self._wait(container, step.reason, message)
        self._worker.set_timer(container, step.lasts, partial(self._begin, container, pulled=True))

    def _missing_for(self, container: ContainerState) -> Iterator[Missing]:
        return missing_from_environment(self._host.api, self._state.pod, container.spec)

    def _wait_for_config(
        self, container: ContainerState, missing: Missing, then: Callable[[], None]
    ) -> None:
        def retry() -> None:
            if self._state.kill_at is None and not self._state.over:
                self._worker.act_and_sync(then)

        waiting = {"reason": "CreateContainerConfigError", "message": missing.message}
        if container.waiting != waiting:
            container.waiting = waiting
            self._host.warn(self._state.pod, "Failed", f"Error: {missing.message}", "kubelet")
        self._host.await_object(missing, container, retry)

    def _start(self, container: ContainerState, step: Behaviour) -> None:
        state, host = self._state, self._host
        if state.kill_at is not None or state.over:
            return
        if isinstance(step, Scripted):
            play(step, self._new_execution(container), self._worker.disrupt)
        elif not isinstance(step, Exec) or self._can_start(container, step):
            run = self.next_run(container)
            execution = self._new_execution(container)
            if isinstance(step, Exec):
                host.processes.start(step, run, execution, container.restart_policy == "Always")
            elif callable(step):
                host.functions.start(step, run, execution, self._worker.disrupt)

    def _new_execution(self, container: ContainerState) -> Execution:
        container.restarts += container.latest is not None
        identity = f"{self._state.pod['metadata']['uid']}/{container.name}/{container.restarts}"
        execution = Execution(
            self._state.node,
            container.spec,
            "containerd://" + blake2s(identity.encode()).hexdigest(),
            partial(self._exited, container),
            partial(self._readiness_changed, container),
        )
        container.earlier, container.latest, container.waiting = container.latest, execution, None
        container.running = True
        return execution

    def _can_start(self, container: ContainerState, step: Exec) -> bool:
        """A real command needs a free slot, and its variables even if they are assumed to exist."""
        start = partial(self._start, container, step)
        if missing := next(self._missing_for(container), None):
            self._wait_for_config(container, missing, start)
            return False
        processes, uid = self._host.processes, self._state.pod["metadata"]["uid"]
        needs_slot = self._state.pod["spec"]["restartPolicy"] != "Always"
        if needs_slot and not processes.has_room(uid, step.concurrency):
            container.waiting = self._state.waiting_to_start
            processes.call_when_room(
                uid, step.concurrency, partial(self._worker.act_and_sync, start)
            )
            return False
        return True

    def _wait(self, container: ContainerState, reason: str, message: str) -> None:
        container.waiting = {"reason": reason}
        if message:
            container.waiting["message"] = message
            event = "BackOff" if reason.endswith("BackOff") else "Failed"
            self._host.warn(self._state.pod, event, message, "kubelet")

    def _readiness_changed(self, container: ContainerState) -> None:
        if not container.ready:
            self._host.warn(self._state.pod, "Unhealthy", "Readiness probe failed: ", "kubelet")
        self._worker.sync()

    # Restarting

    def _exited(self, container: ContainerState) -> None:
        state, container.running = self._state, False
        if container.should_restart and state.kill_at is None and not state.over:
            if container.latest and container.latest.reason == "StartError":
                self._wait(container, "RunContainerError", container.latest.message)
            # Back off on a later turn of the loop: the exit gets a status write of its own first.
            self._worker.set_timer(container, 0, partial(self._back_off, container))
        self._worker.sync()

    def _back_off(self, container: ContainerState) -> None:
        latest, metadata = container.latest, self._state.pod["metadata"]
        ran_long = latest and latest.finished_at - latest.started_at > _BACKOFF_RESETS_AFTER
        delay = 0.0 if ran_long else container.backoff
        container.backoff = min(2 * delay or _FIRST_BACKOFF, _LONGEST_BACKOFF)
        if not delay:
            self._begin(container)
            return
        stated = format_duration(delay)
        message = (
            f"back-off {stated if stated.endswith('s') else stated + '0s'} restarting failed "
            f"container={container.name} "
            f"pod={metadata['name']}_{metadata['namespace']}({metadata['uid']})"
        )
        self._wait(container, "CrashLoopBackOff", message)
        self._worker.set_timer(container, delay, partial(self._begin, container))
