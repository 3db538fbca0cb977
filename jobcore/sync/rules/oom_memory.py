"""jobcore.dev/oom-memory-factor and oom-memory-max: more memory after an out-of-memory kill.

The ledger notes each container's limit in bytes: for each index, or else for the whole Job. A new
limit is worked out from the killed pod's own, so pods that fail at one size make one step.

An index that has failed has no place in the ledger. A rerun will need its sizes, so the largest of
them are kept in the note for the whole Job, which an Indexed Job has no other use for.
"""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from jobcore.job import Job
from jobcore.model.ledger import NEW_INDEX, Ledger
from jobcore.model.names import Slot
from jobcore.model.pod import Pod
from jobcore.model.quantities import format_quantity, parse_quantity
from jobcore.model.wire import Json
from jobcore.sync.tally import TallyBuilder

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
    killed, in_template = pod.oom_killed, _template_limits(tally.spec.template["spec"])
    larger = {}
    for name, limit in pod.memory_limits:
        size = min(math.ceil(parse_quantity(limit) * Fraction(str(factor))), most)
        if name in killed and in_template.get(name, math.inf) < size > known.get(name, 0):
            larger[name] = size
    if larger and index is None:
        tally.notes[_NOTE] = known | larger
    elif larger and index is not None:
        tally.records[index] = record._replace(notes={**record.notes, _NOTE: known | larger})


def note_failed_index(tally: TallyBuilder, index: int) -> None:
    if _sizes(notes := tally.records[index].notes):
        tally.notes[_NOTE] = _largest([tally.notes, notes])


def enlarged(job: Job, ledger: Ledger, slot: Slot, pod_spec: Json) -> Json | None:
    """The spec with the limits that the slot has grown to, if it has."""
    if (most := job.policy.oom_memory_max) is None:
        return None
    notes = ledger.notes if slot.index is None else ledger.indexes.get(slot.index, NEW_INDEX).notes
    sizes = _sizes(notes)
    return _with_sizes(pod_spec, sizes, most) if sizes else None


def enlarged_for_rerun(job: Job, pod_spec: Json) -> Json:
    """The spec with the largest limits that the Job's unfinished work has grown to."""
    sizes = _largest([job.ledger.notes, *(each.notes for each in job.ledger.indexes.values())])
    most = job.policy.oom_memory_max
    return _with_sizes(pod_spec, sizes, most) if sizes and most else pod_spec


def _with_sizes(pod_spec: Json, sizes: Mapping[str, int], most: int) -> Json:
    """Raise these containers' limits, and their requests in proportion, as far as is valid.

    Under pod-level resources, no container's limit may exceed the pod's. The containers' requests,
    added up, may exceed neither the pod's limit nor its request, so that request rises with them.
    """
    pod_limit, pod_request = _memory(pod_spec, "limits"), _memory(pod_spec, "requests")
    room = pod_limit - _peak_request(pod_spec) if pod_limit else None
    grown, added = dict(pod_spec), Fraction(0)
    for group in filter(pod_spec.get, _GROUPS):
        grown[group] = []
        for container in pod_spec[group]:
            limit, request = _memory(container, "limits"), _request(container)
            size = Fraction(min(sizes.get(container["name"], 0), most, pod_limit or most))
            if limit and size > limit:
                more = Fraction(math.ceil(request * size / limit)) - request
                more = more if room is None else min(more, room - added)
                added += more
                container = _with_memory(container, limits=size)
                if request + more != _request(container):
                    container = _with_memory(container, requests=request + more)
            grown[group].append(container)
    if pod_request and added:
        wanted = pod_request + added
        grown = _with_memory(grown, requests=min(wanted, pod_limit or wanted))
    return grown


def _peak_request(pod_spec: Json) -> Fraction:
    """The most that the containers ask for at one time. A sidecar runs beside all after it."""
    peak = sidecars = Fraction(0)
    for container in pod_spec.get("initContainers") or ():
        peak = max(peak, sidecars + _request(container))
        if container.get("restartPolicy") == "Always":
            sidecars += _request(container)
    return max(peak, sidecars + sum(map(_request, pod_spec["containers"])))


def _request(container: Json) -> Fraction:
    """The server gives a container that has only a limit an equal request."""
    request = _memory(container, "requests")
    return (_memory(container, "limits") or Fraction(0)) if request is None else request


def _with_memory(holder: Json, **sizes: Fraction) -> Json:
    """A copy of a container or a pod's spec, with its memory `limits` or `requests` set."""
    resources = dict(holder["resources"])
    for kind, size in sizes.items():
        memory = format_quantity(size, like="1Mi")
        resources[kind] = {**(resources.get(kind) or {}), "memory": memory}
    return {**holder, "resources": resources}


def _template_limits(pod_spec: Json) -> dict[str, Fraction]:
    containers = (each for group in _GROUPS for each in pod_spec.get(group) or ())
    return {each["name"]: limit for each in containers if (limit := _memory(each, "limits"))}


def _memory(holder: Json, kind: str) -> Fraction | None:
    quantity = ((holder.get("resources") or {}).get(kind) or {}).get("memory")
    return None if quantity is None else parse_quantity(quantity)


def _largest(notes: Iterable[Mapping[str, Any]]) -> dict[str, int]:
    return dict(sorted(pair for each in notes for pair in _sizes(each).items()))


def _sizes(notes: Mapping[str, Any]) -> dict[str, int]:
    stored = notes.get(_NOTE)
    sizes = stored.items() if isinstance(stored, dict) else ()
    return {name: size for name, size in sizes if type(size) is int and size < 2**63}
