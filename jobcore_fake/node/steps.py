"""The steps of a script: each says what happens on one run of a container. Times are seconds."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, TypeAlias

from attrs import Attribute, field, frozen

from jobcore.model.quantities import parse_quantity

if TYPE_CHECKING:
    from jobcore_fake.node.container import Container

FOREVER = math.inf
"""A duration that never ends, for any step."""

Logs: TypeAlias = str | bytes | Mapping[float, str | bytes]


def _is_seconds(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and value >= 0


def _seconds(_: object, attribute: Attribute[float], value: object) -> None:
    if not _is_seconds(value):
        raise ValueError(f"{attribute.name} must be seconds, from 0 to FOREVER, not {value!r}")


def _exit_code(_: object, attribute: Attribute[int], value: object) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or not 0 <= value <= 255:
        raise ValueError(f"{attribute.name} must be a whole number from 0 to 255, not {value!r}")


def _text(_: object, attribute: Attribute[str], value: object) -> None:
    if not isinstance(value, str):
        raise ValueError(f"{attribute.name} must be text, not {value!r}")


def _quantity(_: object, attribute: Attribute[str], value: object) -> None:
    with suppress(ValueError):
        if value is None or parse_quantity(str(value)) >= 0:
            return
    raise ValueError(f"{attribute.name} must be a quantity such as 200Mi, not {value!r}")


def _reason(_: object, attribute: Attribute[str], value: object) -> None:
    if not isinstance(value, str) or not value:
        raise ValueError(f"{attribute.name} must be a word such as OutOfcpu, not {value!r}")


def _logs(_: object, __: object, value: object) -> None:
    timed = value if isinstance(value, Mapping) else {0: value}
    if not all(_is_seconds(at) and isinstance(text, str | bytes) for at, text in timed.items()):
        raise ValueError(f"logs must be text, or a mapping of seconds to text, not {value!r}")


@frozen
class Run:
    """The container runs for a while, then exits.

    `logs` is written at the start, or maps seconds since the start to text. On SIGTERM the
    container exits with `on_sigterm` after `shutdown`; with None it ignores the signal.

    If the container's limit is below `memory`, such as "200Mi", it is OOMKilled within a second.
    `termination_message` is what it leaves for its status when it exits.
    """

    exit_code: int = field(default=0, validator=_exit_code)
    duration: float = field(default=1.0, validator=_seconds)
    logs: Logs = field(default="", validator=_logs)
    on_sigterm: int | None = field(default=143, kw_only=True)
    shutdown: float = field(default=0.0, validator=_seconds, kw_only=True)
    memory: str | int | None = field(default=None, validator=_quantity, kw_only=True)
    termination_message: str = field(default="", validator=_text, kw_only=True)

    @on_sigterm.validator
    def _check_on_sigterm(self, attribute: Attribute[int], value: object) -> None:
        if value is not None:
            _exit_code(self, attribute, value)


@frozen
class Unready:
    """The container runs until it is stopped, and fails its readiness probe for this long."""

    lasts: float = field(default=FOREVER, validator=_seconds, kw_only=True)
    logs: Logs = field(default="", validator=_logs, kw_only=True)


@frozen
class OutOfMemory:
    """The container is killed with OOMKilled and exit code 137. It does not heed SIGTERM."""

    after: float = field(default=1.0, validator=_seconds)
    logs: Logs = field(default="", validator=_logs)


@frozen
class Evicted:
    """The container runs until its pod is disrupted, and the pod gets DisruptionTarget.

    The Eviction "api" (a drain) and the "scheduler" (preemption) delete the pod. The "kubelet"
    (node pressure) leaves it behind, Failed.
    """

    after: float = field(default=1.0, validator=_seconds)
    logs: Logs = field(default="", validator=_logs)
    by: Literal["api", "scheduler", "kubelet"] = field(default="api", kw_only=True)

    @by.validator
    def _check_by(self, _: object, value: object) -> None:
        if value not in ("api", "scheduler", "kubelet"):
            raise ValueError(f'by must be "api", "scheduler" or "kubelet", not {value!r}')


@frozen
class NodeDies:
    """The container runs until its node dies, as by `FakeCluster.kill_node`."""

    after: float = field(default=1.0, validator=_seconds)
    logs: Logs = field(default="", validator=_logs)


@frozen
class StartError:
    """The command cannot be started: StartError, with exit code 128."""

    message: str = field(default="exec: no such file or directory", validator=_text)


@frozen
class ImageError:
    """The container waits with this reason. If that ends, it takes the next step."""

    reason: str = field(default="ImagePullBackOff", validator=_text)
    lasts: float = field(default=FOREVER, validator=_seconds, kw_only=True)


@frozen
class Unschedulable:
    """No node takes the pod. If that ends, its containers take the next steps."""

    message: str = field(default="0/1 nodes are available: 1 Insufficient cpu.", validator=_text)
    lasts: float = field(default=FOREVER, validator=_seconds, kw_only=True)


@frozen
class Rejected:
    """The kubelet refuses the pod, which fails with this `status.reason` before anything runs."""

    reason: str = field(default="OutOfcpu", validator=_reason)
    message: str = field(default="", validator=_text)


@frozen
class Default:
    """The container does what it would do without this script. YAML scripts use it."""


@frozen
class Exec:
    """The container's command really runs, as a local process. Nothing is isolated.

    It starts once fewer than `concurrency` other pods have a process. `echo` is given its output
    as it comes, which the log gets too.
    """

    concurrency: int = field(default=8)
    echo: Callable[[Container, bytes], object] | None = field(default=None, kw_only=True)

    @concurrency.validator
    def _check_concurrency(self, _: object, value: object) -> None:
        if not isinstance(value, int) or value < 1:
            raise ValueError(f"concurrency must be a whole number from 1, not {value!r}")


Function: TypeAlias = Callable[["Container"], object]
Scripted: TypeAlias = Run | Unready | OutOfMemory | Evicted | NodeDies | StartError
Behaviour: TypeAlias = Scripted | ImageError | Unschedulable | Rejected | Default | Exec | Function
Step: TypeAlias = int | Behaviour


def to_behaviour(step: Step) -> Behaviour:
    if isinstance(step, int):
        return Run(step)
    if isinstance(step, type):
        raise TypeError(f"a step is an instance: write {step.__name__}()")
    if isinstance(
        step, Scripted | ImageError | Unschedulable | Rejected | Default | Exec
    ) or callable(step):
        return step
    raise TypeError(
        "a step is an exit code, a function, or one of Run, Unready, OutOfMemory, Evicted, "
        f"NodeDies, StartError, ImageError, Unschedulable, Rejected and Exec, not {step!r}"
    )
