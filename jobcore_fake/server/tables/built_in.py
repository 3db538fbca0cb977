"""The columns of the built-in kinds that the cluster acts on."""

from __future__ import annotations

from jobcore import CONFIG_MAPS, SECRETS
from jobcore.model.resources import EVENTS, JOBS, LEASES, NAMESPACES, PODS
from jobcore.model.wire import Json, parse_time
from jobcore_fake.api import QUOTAS
from jobcore_fake.server.tables import pod_summary
from jobcore_fake.server.tables.ages import age
from jobcore_fake.server.tables.columns import (
    AGE,
    NAME,
    WIDE,
    Cell,
    Column,
    age_of,
    selector_at,
    size_of,
    value_at,
)
from jobcore_fake.server.tables.workloads import containers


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


_FIRST_SEEN = (".firstTimestamp", ".eventTime")
BUILT_IN = {
    JOBS: (
        NAME,
        Column("Status", _job_status),
        Column("Completions", _job_completions),
        Column("Duration", _job_duration),
        AGE,
        *containers(),
        Column("Selector", selector_at(".spec.selector"), WIDE),
    ),
    PODS: (
        NAME,
        Column("Ready", lambda pod, _: pod_summary.readiness(pod)),
        Column("Status", lambda pod, _: pod_summary.summary(pod)),
        Column("Restarts", pod_summary.restarts),
        AGE,
        Column("IP", value_at(".status.podIP", "<none>"), WIDE),
        Column("Node", value_at(".spec.nodeName", "<none>"), WIDE),
        Column("Nominated Node", value_at(".status.nominatedNodeName", "<none>"), WIDE),
        Column("Readiness Gates", _readiness_gates, WIDE),
    ),
    EVENTS: (
        Column("Last Seen", age_of(".series.lastObservedTime", ".lastTimestamp", *_FIRST_SEEN)),
        Column("Type", value_at(".type")),
        Column("Reason", value_at(".reason")),
        Column("Object", _event_object),
        Column("Subobject", value_at(".involvedObject.fieldPath"), WIDE),
        Column("Source", _event_source, WIDE),
        Column("Message", lambda event, _: event.get("message", "").strip()),
        Column("First Seen", age_of(*_FIRST_SEEN), WIDE),
        Column("Count", lambda event, _: event.get("series", event).get("count") or 1, WIDE),
        Column("Name", NAME.cell, WIDE, format="name"),
    ),
    NAMESPACES: (NAME, Column("Status", value_at(".status.phase")), AGE),
    CONFIG_MAPS: (NAME, Column("Data", size_of("data", "binaryData")), AGE),
    SECRETS: (NAME, Column("Type", value_at(".type")), Column("Data", size_of("data")), AGE),
    LEASES: (NAME, Column("Holder", value_at(".spec.holderIdentity")), AGE),
    QUOTAS: (
        NAME,
        Column("Request", _quota_usage(limits=False)),
        Column("Limit", _quota_usage(limits=True)),
        AGE,
    ),
}
