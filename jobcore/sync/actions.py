"""What a sync asks for. Each action is safe by itself: in any order, repeated, late or dropped."""

from typing import Literal, TypeAlias

from attrs import field, frozen

from jobcore.job import Job
from jobcore.model.ledger import Ledger
from jobcore.model.names import Slot
from jobcore.model.pod import Pod
from jobcore.model.status import JobStatus
from jobcore.model.wire import Json


def _name_of(pod: Pod) -> str:
    return repr(pod.name)


@frozen(slots=False)
class CreatePod:
    """The name is derived from the slot, so a repeat cannot make a second pod."""

    name: str
    slot: Slot
    manifest: Json = field(repr=False)
    # It is larger than the Job's other pods, so its refusal says nothing of theirs.
    enlarged: bool = field(default=False, repr=False)


@frozen
class DeletePod:
    """Delete the pod, if it is still as it was seen. `force` gives it no grace period."""

    pod: Pod = field(repr=_name_of)
    force: bool = False


@frozen
class StopPod:
    """Have the kubelet end the pod's containers, and keep the pod and its logs."""

    pod: Pod = field(repr=_name_of)
    reason: str
    at: float
    stopped_for: str = ""  # The reason as one word, such as PendingTimeout.


@frozen
class ReleasePod:
    """Remove our finalizer, and the annotation that says the pod is still tracked."""

    pod: Pod = field(repr=_name_of)


@frozen
class DismissPod:
    """Release a live pod uncounted, and mark it for a later sync to delete."""

    pod: Pod = field(repr=_name_of)


@frozen
class AdoptPod:
    """First check with a live read that the Job still exists and is not being deleted.

    Otherwise the garbage collector would delete a pod that its user meant to orphan.
    """

    pod: Pod = field(repr=_name_of)
    job: Job


@frozen
class DisownPod:
    """Remove our ownerReference and finalizer from a pod that has left the selector."""

    pod: Pod = field(repr=_name_of)
    job: Job


@frozen(slots=False)
class WriteStatus:
    """On a conflict, sync again from a newer Job. Never resend it with a newer version.

    `can_wait` says that it holds only progress, which a busy controller may gather for a moment.
    """

    job: Job
    status: JobStatus
    ledger: Ledger = field(repr=False)
    can_wait: bool = field(default=False, repr=False)


@frozen
class DeleteJob:
    """Delete a finished Job, with its pods, since its time to live has passed."""

    job: Job


@frozen(slots=False)
class RecordEvent:
    """An event on the Job. Skip it if the same sync's status write is refused: it will be back."""

    type: Literal["Normal", "Warning"]
    reason: str
    message: str


@frozen
class WakeAfter:
    """Sync again then, even if nothing changes. It replaces the wake-up of any earlier sync."""

    seconds: float


def stop_or_delete(pod: Pod, reason: str, at: float, stopped_for: str) -> StopPod | DeletePod:
    """Only a kubelet can stop a pod, and an unscheduled one has none."""
    return StopPod(pod, reason, at, stopped_for) if pod.node else DeletePod(pod)


PodWrite: TypeAlias = DeletePod | StopPod | ReleasePod | DismissPod | AdoptPod | DisownPod
Write: TypeAlias = CreatePod | PodWrite | WriteStatus | DeleteJob
Action: TypeAlias = Write | RecordEvent | WakeAfter
