"""The columns of the kinds that are only stored. A kind with none shows its name and creation."""

from jobcore.model.wire import Json
from jobcore_fake.server.tables.ages import age
from jobcore_fake.server.tables.columns import AGE, NAME, WIDE, Cell, Column, size_of, value_at

_NONE, _UNKNOWN = "<none>", "<unknown>"
_ROLE_LABEL = "node-role.kubernetes.io/"
_ACCESS_MODES = {
    "ReadWriteOnce": "RWO",
    "ReadOnlyMany": "ROX",
    "ReadWriteMany": "RWX",
    "ReadWriteOncePod": "RWOP",
}


def _node_status(node: Json, _: float) -> str:
    conditions = {c.get("type"): c.get("status") for c in node["status"].get("conditions", ())}
    ready = {None: "Unknown", "True": "Ready"}.get(conditions.get("Ready"), "NotReady")
    return ready + (",SchedulingDisabled" if node["spec"].get("unschedulable") else "")


def _node_roles(node: Json, _: float) -> str:
    labels = sorted(node["metadata"].get("labels", ()))
    roles = (key.removeprefix(_ROLE_LABEL) for key in labels if key.startswith(_ROLE_LABEL))
    return ",".join(roles) or _NONE


def _node_address(kind: str) -> Cell:
    return value_at(f'.status.addresses[?(@.type=="{kind}")].address', _NONE)


def _external_address(service: Json, _: float) -> str:
    spec = service["spec"]
    otherwise = "<pending>" if spec["type"] == "LoadBalancer" else _NONE
    return spec.get("externalName") or ",".join(spec.get("externalIPs", ())) or otherwise


def _ports(service: Json, _: float) -> str:
    def shown(port: Json) -> str:
        numbers = (str(port[key]) for key in ("port", "nodePort") if key in port)
        return f"{':'.join(numbers)}/{port['protocol']}"

    return ",".join(map(shown, service["spec"].get("ports", ()))) or _NONE


def _selector(service: Json, _: float) -> str:
    labels = sorted(service["spec"].get("selector", {}).items())
    return ",".join(f"{key}={value}" for key, value in labels) or _NONE


def _access_modes(claim: Json, _: float) -> str:
    granted = claim["status"].get("accessModes", ())
    return ",".join(short for mode, short in _ACCESS_MODES.items() if mode in granted)


def _last_schedule(cron_job: Json, now: float) -> str:
    last = cron_job["status"].get("lastScheduleTime")
    return age(last, now) if last else _NONE


def _role(binding: Json, _: float) -> str:
    return f"{binding['roleRef']['kind']}/{binding['roleRef']['name']}"


_BINDING = (NAME, Column("Role", _role), AGE)
STORED: dict[str, tuple[Column, ...]] = {
    "Node": (
        NAME,
        Column("Status", _node_status),
        Column("Roles", _node_roles),
        AGE,
        Column("Version", value_at(".status.nodeInfo.kubeletVersion")),
        Column("Internal-IP", _node_address("InternalIP"), WIDE),
        Column("External-IP", _node_address("ExternalIP"), WIDE),
        Column("OS-Image", value_at(".status.nodeInfo.osImage", _UNKNOWN), WIDE),
        Column("Kernel-Version", value_at(".status.nodeInfo.kernelVersion", _UNKNOWN), WIDE),
        Column(
            "Container-Runtime",
            value_at(".status.nodeInfo.containerRuntimeVersion", _UNKNOWN),
            WIDE,
        ),
    ),
    "ServiceAccount": (NAME, Column("Secrets", size_of("secrets")), AGE),
    "Service": (
        NAME,
        Column("Type", value_at(".spec.type")),
        Column("Cluster-IP", value_at(".spec.clusterIP", _NONE)),
        Column("External-IP", _external_address),
        Column("Port(s)", _ports),
        AGE,
        Column("Selector", _selector, WIDE),
    ),
    "PersistentVolumeClaim": (
        NAME,
        Column("Status", value_at(".status.phase")),
        Column("Volume", value_at(".spec.volumeName")),
        Column("Capacity", value_at(".status.capacity.storage")),
        Column("Access Modes", _access_modes),
        Column("StorageClass", value_at(".spec.storageClassName")),
        Column("VolumeAttributesClass", value_at(".spec.volumeAttributesClassName", "<unset>")),
        AGE,
        Column("VolumeMode", value_at(".spec.volumeMode"), WIDE),
    ),
    "CronJob": (
        NAME,
        Column("Schedule", value_at(".spec.schedule")),
        Column("Timezone", value_at(".spec.timeZone", _NONE)),
        Column("Suspend", lambda cron_job, _: str(cron_job["spec"].get("suspend", False))),
        Column("Active", lambda cron_job, _: len(cron_job["status"].get("active", ()))),
        Column("Last Schedule", _last_schedule),
        AGE,
    ),
    "RoleBinding": _BINDING,
    "ClusterRoleBinding": _BINDING,
}
