"""The columns that `kubectl get` shows for each resource."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import orjson
from attrs import frozen

from jobcore.model.resources import EVENTS, JOBS, LEASES, NAMESPACES, PODS
from jobcore.model.selector import Selector
from jobcore.model.wire import Json, parse_time
from jobcore_fake.api import CONFIG_MAPS, QUOTAS, SECRETS, Served
from jobcore_fake.server import pod_summary
from jobcore_fake.server.ages import age
from jobcore_fake.server.jsonpath import first_match

Cell = Callable[[Json, float], object]
"""A cell's value, from the object and the time."""

_WIDE = 1
_CREATED = ".metadata.creationTimestamp"


@frozen
class Column:
    name: str
    cell: Cell
    priority: int = 0
    type: str = "string"
    format: str = ""
    description: str = ""

    @property
    def definition(self) -> Json:
        names = ("name", "type", "format", "description", "priority")
        return {name: getattr(self, name) for name in names}


def columns_of(served: Served) -> Sequence[Column]:
    if served.definition is None:
        return _BUILT_IN.get(served.resource, _DEFAULT)
    declared = served.definition.get("additionalPrinterColumns")
    return [
        _NAME,
        *map(_custom, declared or [{"name": "Age", "type": "date", "jsonPath": _CREATED}]),
    ]


def _custom(declared: Json) -> Column:
    kind, path = declared.get("type", "string"), declared.get("jsonPath", "")
    return Column(
        declared.get("name", ""),
        lambda obj, now: _as_type(kind, first_match(path, obj), now),
        declared.get("priority", 0),
        kind,
        declared.get("format", ""),
        declared.get("description", ""),
    )


def _as_type(kind: str, value: Any, now: float) -> object:
    match kind, value:
        case ("string", str()) | ("boolean", bool()) | (_, None):
            return value
        case "string", _:
            return orjson.dumps(value).decode()
        case "date", str():
            return age(value, now)
        case "integer" | "number", int() | float() if not isinstance(value, bool):
            return int(value) if kind == "integer" else value
    return None


def _at(path: str, otherwise: str = "") -> Cell:
    return lambda obj, _: first_match(path, obj) or otherwise


def _age_of(*paths: str) -> Cell:
    """The age of the first of these timestamps that is set."""
    return lambda obj, now: age(next(filter(None, (first_match(p, obj) for p in paths)), None), now)


def _size_of(*keys: str) -> Cell:
    return lambda obj, _: sum(len(obj.get(key, ())) for key in keys)


def _job_status(job: Json, _: float) -> str:
    conditions = job.get("status", {}).get("conditions", ())
    holding = {each.get("type") for each in conditions if each.get("status") == "True"}
    if "deletionTimestamp" in job["metadata"]:
        holding.add("Terminating")
    order = (
        "Complete",
        "Failed",
        "Terminating",
        "Suspended",
        "FailureTarget",
        "SuccessCriteriaMet",
    )
    return next((status for status in order if status in holding), "Running")


def _job_completions(job: Json, _: float) -> str:
    spec, succeeded = job["spec"], job.get("status", {}).get("succeeded", 0)
    if "completions" in spec:
        return f"{succeeded}/{spec['completions']}"
    parallelism = spec.get("parallelism", 0)
    return f"{succeeded}/1" + (f" of {parallelism}" if parallelism > 1 else "")


def _job_duration(job: Json, now: float) -> str:
    start, end = map(job.get("status", {}).get, ("startTime", "completionTime"))
    return age(start, parse_time(end) if end else now) if start else ""


def _job_containers(key: str) -> Cell:
    return lambda job, _: ",".join(
        container.get(key, "") for container in job["spec"]["template"]["spec"]["containers"]
    )


def _job_selector(job: Json, _: float) -> str:
    terms = Selector.from_json(job["spec"].get("selector", {}))
    return str(Selector(dict(sorted(terms.labels.items())), terms.requirements)) or "<none>"


def _readiness_gates(pod: Json, _: float) -> str:
    conditions = pod.get("status", {}).get("conditions", ())
    holding = {each.get("type") for each in conditions if each.get("status") == "True"}
    gates = [gate.get("conditionType") in holding for gate in pod["spec"].get("readinessGates", ())]
    return f"{sum(gates)}/{len(gates)}" if gates else "<none>"


def _event_object(event: Json, _: float) -> str:
    about = event.get("involvedObject", {})
    return "/".join(filter(None, (about.get("kind", "").lower(), about.get("name"))))


def _event_source(event: Json, _: float) -> str:
    source = event.get("source", {})
    component = source.get("component") or event.get("reportingComponent", "")
    host = source.get("host") or event.get("reportingInstance")
    return f"{component}, {host}" if host else str(component)


def _quota_usage(*, limits: bool) -> Cell:
    def cell(quota: Json, _: float) -> str:
        hard, used = (quota.get("status", {}).get(key, {}) for key in ("hard", "used"))
        names = (name for name in sorted(hard) if name.startswith("limits.") == limits)
        return ", ".join(f"{name}: {used.get(name, 0)}/{hard[name]}" for name in names)

    return cell


_NAME = Column("Name", _at(".metadata.name"), format="name")
_AGE = Column("Age", _age_of(_CREATED))
_DEFAULT = (_NAME, Column("Created At", _at(_CREATED), type="date"))
_FIRST_SEEN = (".firstTimestamp", ".eventTime")
_BUILT_IN = {
    JOBS: (
        _NAME,
        Column("Status", _job_status),
        Column("Completions", _job_completions),
        Column("Duration", _job_duration),
        _AGE,
        Column("Containers", _job_containers("name"), _WIDE),
        Column("Images", _job_containers("image"), _WIDE),
        Column("Selector", _job_selector, _WIDE),
    ),
    PODS: (
        _NAME,
        Column("Ready", lambda pod, _: pod_summary.readiness(pod)),
        Column("Status", lambda pod, _: pod_summary.summary(pod)),
        Column("Restarts", pod_summary.restarts),
        _AGE,
        Column("IP", _at(".status.podIP", "<none>"), _WIDE),
        Column("Node", _at(".spec.nodeName", "<none>"), _WIDE),
        Column("Nominated Node", _at(".status.nominatedNodeName", "<none>"), _WIDE),
        Column("Readiness Gates", _readiness_gates, _WIDE),
    ),
    EVENTS: (
        Column("Last Seen", _age_of(".series.lastObservedTime", ".lastTimestamp", *_FIRST_SEEN)),
        Column("Type", _at(".type")),
        Column("Reason", _at(".reason")),
        Column("Object", _event_object),
        Column("Subobject", _at(".involvedObject.fieldPath"), _WIDE),
        Column("Source", _event_source, _WIDE),
        Column("Message", lambda event, _: event.get("message", "").strip()),
        Column("First Seen", _age_of(*_FIRST_SEEN), _WIDE),
        Column("Count", lambda event, _: event.get("series", event).get("count") or 1, _WIDE),
        Column("Name", _NAME.cell, _WIDE, format="name"),
    ),
    NAMESPACES: (_NAME, Column("Status", _at(".status.phase")), _AGE),
    CONFIG_MAPS: (_NAME, Column("Data", _size_of("data", "binaryData")), _AGE),
    SECRETS: (_NAME, Column("Type", _at(".type")), Column("Data", _size_of("data")), _AGE),
    LEASES: (_NAME, Column("Holder", _at(".spec.holderIdentity")), _AGE),
    QUOTAS: (
        _NAME,
        Column("HttpRequest", _quota_usage(limits=False)),
        Column("Limit", _quota_usage(limits=True)),
        _AGE,
    ),
}
