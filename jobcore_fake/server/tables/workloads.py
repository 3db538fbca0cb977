"""The columns of the kinds that have a pod template, and of those that govern their pods."""

from jobcore.model.wire import Json
from jobcore_fake.server.tables.ages import age
from jobcore_fake.server.tables.columns import (
    AGE,
    NAME,
    NONE,
    WIDE,
    Cell,
    Column,
    count_at,
    joined,
    labels_at,
    selector_at,
    value_at,
)

_POD = ".spec.template.spec"
_JOB = ".spec.jobTemplate.spec"
_UNKNOWN = "<unknown>"


def containers(pod: str = _POD, priority: int = WIDE) -> tuple[Column, Column]:
    return (
        Column("Containers", joined(f"{pod}.containers[*].name"), priority),
        Column("Images", joined(f"{pod}.containers[*].image"), priority),
    )


def _counts(**paths: str) -> list[Column]:
    return [
        Column(name.replace("_", "-"), count_at(path), type="integer")
        for name, path in paths.items()
    ]


def _ready(workload: Json, _: float) -> str:
    return f"{workload['status'].get('readyReplicas', 0)}/{workload['spec'].get('replicas', 0)}"


def _last_schedule(cron_job: Json, now: float) -> str:
    last = cron_job["status"].get("lastScheduleTime")
    return age(last, now) if last else NONE


def _controller(revision: Json, _: float) -> str:
    for owner in revision["metadata"].get("ownerReferences", ()):
        if owner.get("controller"):
            group = owner["apiVersion"].rpartition("/")[0]
            return f"{'.'.join(filter(None, (owner['kind'].lower(), group)))}/{owner['name']}"
    return NONE


def _targets(autoscaler: Json, _: float) -> str:
    """No metric has a current value, since nothing is measured."""
    shown = []
    for metric in autoscaler["spec"]["metrics"]:
        source = next(value for value in metric.values() if isinstance(value, dict))
        target, name = source["target"], f"{source['name']}: " if "name" in source else ""
        amount = (
            target.get("averageValue")
            or target.get("value")
            or f"{target.get('averageUtilization')}%"
        )
        shown.append(f"{name}{_UNKNOWN}/{amount}")
    return ", ".join(shown[:2]) + (f" + {len(shown) - 2} more..." if shown[2:] else "")


def _bound(field: str) -> Cell:
    return lambda budget, _: str(budget["spec"].get(field, "N/A"))


_SELECTOR = Column("Selector", selector_at(".spec.selector"), WIDE)
_REPLICAS = _counts(
    Desired=".spec.replicas", Current=".status.replicas", Ready=".status.readyReplicas"
)
WORKLOADS: dict[str, tuple[Column, ...]] = {
    "ControllerRevision": (
        NAME,
        Column("Controller", _controller),
        *_counts(Revision=".revision"),
        AGE,
    ),
    "CronJob": (
        NAME,
        Column("Schedule", value_at(".spec.schedule")),
        Column("Timezone", value_at(".spec.timeZone", NONE)),
        Column("Suspend", lambda cron_job, _: str(cron_job["spec"].get("suspend", False))),
        Column("Active", lambda cron_job, _: len(cron_job["status"].get("active", ()))),
        Column("Last Schedule", _last_schedule),
        AGE,
        *containers(f"{_JOB}.template.spec"),
        Column("Selector", selector_at(f"{_JOB}.selector"), WIDE),
    ),
    "DaemonSet": (
        NAME,
        *_counts(
            Desired=".status.desiredNumberScheduled",
            Current=".status.currentNumberScheduled",
            Ready=".status.numberReady",
            Up_to_date=".status.updatedNumberScheduled",
            Available=".status.numberAvailable",
        ),
        Column("Node Selector", labels_at(f"{_POD}.nodeSelector")),
        AGE,
        *containers(),
        _SELECTOR,
    ),
    "Deployment": (
        NAME,
        Column("Ready", _ready),
        *_counts(Up_to_date=".status.updatedReplicas", Available=".status.availableReplicas"),
        AGE,
        *containers(),
        _SELECTOR,
    ),
    "HorizontalPodAutoscaler": (
        NAME,
        Column(
            "Reference", lambda each, _: "{kind}/{name}".format(**each["spec"]["scaleTargetRef"])
        ),
        Column("Targets", _targets),
        Column("MinPods", joined(".spec.minReplicas")),
        *_counts(MaxPods=".spec.maxReplicas", Replicas=".status.currentReplicas"),
        AGE,
    ),
    "PodDisruptionBudget": (
        NAME,
        Column("Min Available", _bound("minAvailable")),
        Column("Max Unavailable", _bound("maxUnavailable")),
        Column("Allowed Disruptions", count_at(".status.disruptionsAllowed"), type="integer"),
        AGE,
    ),
    "PodTemplate": (
        NAME,
        *containers(".template.spec", priority=0),
        Column("Pod Labels", labels_at(".template.metadata.labels")),
    ),
    "ReplicaSet": (NAME, *_REPLICAS, AGE, *containers(), _SELECTOR),
    "ReplicationController": (
        NAME,
        *_REPLICAS,
        AGE,
        *containers(),
        Column("Selector", labels_at(".spec.selector"), WIDE),
    ),
    "StatefulSet": (NAME, Column("Ready", _ready), AGE, *containers()),
}
