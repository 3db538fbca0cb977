"""jobcore.dev/oom-memory-factor and oom-memory-max: more memory after an out-of-memory kill.

The ledger notes each container's limit in bytes: for each index, or else for the whole Job. A new
limit is worked out from the killed pod's own, so pods that fail at one size make one step.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from jobcore.job import Job
from jobcore.model.ledger import NEW_INDEX, Ledger
from jobcore.model.names import Slot
from jobcore.model.pod import Cause, Pod
from jobcore.model.quantities import format_quantity, parse_quantity
from jobcore.model.wire import Json
from jobcore.sync.draft import Draft
from jobcore.sync.state import Refusal, WriteMemory
from jobcore.sync.tally import Tally, TallyBuilder

_NOTE = "memory"
_GROUPS = ("initContainers", "containers")


def note_failure(tally: TallyBuilder, pod: Pod) -> None:
    factor, most = tally.policy.oom_memory_factor, tally.policy.oom_memory_max
    if factor is None or most is None or tally.spec.restarts_in_place:
        return
    index = pod.index if tally.spec.indexed else None
    if index is not None and not tally.is_open(index):
        return
    record = NEW_INDEX if index is None else tally.records.get(index, NEW_INDEX)
    known = _sizes(tally.notes if index is None else record.notes)
    killed = {each.container for each in pod.exits if each.reason == "OOMKilled"}
    in_template = _template_limits(tally.spec.template["spec"])
    # The server refuses a container whose limit is above that of its pod as a whole.
    most = int(min(most, _memory(tally.spec.template["spec"], "limits") or math.inf))
    larger = {}
    for name, limit in pod.memory_limits:
        # A pod that failed otherwise still shows the size reached, should the ledger have lost it.
        size = parse_quantity(limit) * (Fraction(str(factor)) if name in killed else 1)
        size_in_bytes = min(math.ceil(size), most)
        if in_template.get(name, math.inf) < size_in_bytes > known.get(name, 0):
            larger[name] = size_in_bytes
    if larger and index is None:
        tally.notes[_NOTE] = known | larger
    elif larger and index is not None:
        tally.records[index] = record._replace(notes={**record.notes, _NOTE: known | larger})


def enlarged(job: Job, ledger: Ledger, slot: Slot, pod_spec: Json) -> Json | None:
    """The spec with the limits that the slot has grown to, if it has."""
    if job.policy.oom_memory_factor is None:
        return None
    notes = ledger.notes if slot.index is None else ledger.indexes.get(slot.index, NEW_INDEX).notes
    if not (sizes := _sizes(notes)):
        return None
    groups = {
        group: [_with_limit(each, sizes.get(each["name"], 0)) for each in pod_spec[group]]
        for group in _GROUPS
        if pod_spec.get(group)
    }
    return pod_spec | groups


def slots_not_refused(draft: Draft, slots: Iterable[Slot]) -> Iterator[Slot]:
    """An index whose larger pod was refused waits by itself, and leaves its slot to the next."""
    refusals = dict(draft.writes.refused_indexes)
    for slot in slots:
        if slot.index is not None and (refusal := refusals.get(slot.index)):
            message = f"Error creating a pod for index {slot.index}: {refusal.message}"
            draft.blocked_by = draft.blocked_by or Cause("FailedCreate", message)
            if draft.now < refusal.retry_at:
                draft.wake_at(refusal.retry_at)
                continue
        yield slot


def refusals_that_stand(job: Job, writes: WriteMemory) -> dict[int, Refusal]:
    is_finished = Tally(job.status, job.ledger).is_finished
    return {index: refusal for index, refusal in writes.refused_indexes if not is_finished(index)}


def _with_limit(container: Json, size: int) -> Json:
    given = _memory(container, "limits")
    if not given or size <= given:
        return container
    resources = container["resources"]
    changed = {"limits": {**resources["limits"], "memory": _quantity(size)}}
    if request := _memory(container, "requests"):
        changed["requests"] = {**resources["requests"], "memory": _quantity(request * size / given)}
    return {**container, "resources": resources | changed}


def _template_limits(pod_spec: Json) -> dict[str, Fraction]:
    containers = (each for group in _GROUPS for each in pod_spec.get(group) or ())
    return {each["name"]: limit for each in containers if (limit := _memory(each, "limits"))}


def _memory(container: Json, kind: str) -> Fraction | None:
    quantity = ((container.get("resources") or {}).get(kind) or {}).get("memory")
    return None if quantity is None else parse_quantity(quantity)


def _quantity(size: Fraction | int) -> str:
    return format_quantity(Fraction(math.ceil(size)), like="1Mi")


def _sizes(notes: Mapping[str, Any]) -> dict[str, int]:
    stored = notes.get(_NOTE)
    sizes = stored.items() if isinstance(stored, dict) else ()
    return {name: size for name, size in sizes if type(size) is int and size < 2**63}
