"""The columns of the other built-in kinds. A kind with none shows its name and creation."""

from jobcore.model.wire import Json
from jobcore_fake.api.kinds.claims import default_class
from jobcore_fake.server.tables.columns import (
    AGE,
    NAME,
    NONE,
    WIDE,
    Cell,
    Column,
    count_at,
    flag_at,
    joined,
    labels_at,
    selector_at,
    size_of,
    value_at,
)
from jobcore_fake.server.tables.jsonpath import all_matches

_UNKNOWN, _UNSET = "<unknown>", "<unset>"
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
    return ",".join(roles) or NONE


def _node_address(kind: str) -> Cell:
    return value_at(f'.status.addresses[?(@.type=="{kind}")].address', NONE)


def _external_address(service: Json, _: float) -> str:
    spec = service["spec"]
    otherwise = "<pending>" if spec["type"] == "LoadBalancer" else NONE
    return spec.get("externalName") or ",".join(spec.get("externalIPs", ())) or otherwise


def _ports(service: Json, _: float) -> str:
    def shown(port: Json) -> str:
        numbers = (str(port[key]) for key in ("port", "nodePort") if key in port)
        return f"{':'.join(numbers)}/{port['protocol']}"

    return ",".join(map(shown, service["spec"].get("ports", ()))) or NONE


def _phase(obj: Json, _: float) -> str:
    return "Terminating" if "deletionTimestamp" in obj["metadata"] else str(obj["status"]["phase"])


def _access_modes(part: str) -> Cell:
    return lambda obj, _: ",".join(
        short for mode, short in _ACCESS_MODES.items() if mode in obj[part].get("accessModes", ())
    )


def _claim(volume: Json, _: float) -> str:
    claim = volume["spec"].get("claimRef")
    return f"{claim.get('namespace', '')}/{claim.get('name', '')}" if claim else ""


def _class_name(storage_class: Json, _: float) -> str:
    is_default = default_class([storage_class]) is not None
    return str(storage_class["metadata"]["name"]) + " (default)" * is_default


def _endpoints(endpoints: Json, _: float) -> str:
    places = [
        f"{address['ip']}:{port['port']}" if port else address["ip"]
        for subset in endpoints.get("subsets", ())
        for port in subset.get("ports", [None])
        for address in subset.get("addresses", ())
    ]
    return ",".join(places[:3]) + f" + {len(places) - 3} more..." * (len(places) > 3) or NONE


def _ingress_address(ingress: Json, _: float) -> str:
    entries = all_matches(".status.loadBalancer.ingress[*]", ingress)
    return ",".join(each.get("ip") or each.get("hostname", "") for each in entries)


def _role(binding: Json, _: float) -> str:
    return f"{binding['roleRef']['kind']}/{binding['roleRef']['name']}"


_BINDING = (NAME, Column("Role", _role), AGE)
_WEBHOOKS = (NAME, Column("Webhooks", size_of("webhooks"), type="integer"), AGE)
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
        Column("Cluster-IP", value_at(".spec.clusterIP", NONE)),
        Column("External-IP", _external_address),
        Column("Port(s)", _ports),
        AGE,
        Column("Selector", labels_at(".spec.selector"), WIDE),
    ),
    "PersistentVolumeClaim": (
        NAME,
        Column("Status", _phase),
        Column("Volume", value_at(".spec.volumeName")),
        Column("Capacity", value_at(".status.capacity.storage")),
        Column("Access Modes", _access_modes("status")),
        Column("StorageClass", value_at(".spec.storageClassName")),
        Column("VolumeAttributesClass", value_at(".spec.volumeAttributesClassName", _UNSET)),
        AGE,
        Column("VolumeMode", value_at(".spec.volumeMode"), WIDE),
    ),
    "PersistentVolume": (
        NAME,
        Column("Capacity", value_at(".spec.capacity.storage")),
        Column("Access Modes", _access_modes("spec")),
        Column("Reclaim Policy", value_at(".spec.persistentVolumeReclaimPolicy")),
        Column("Status", _phase),
        Column("Claim", _claim),
        Column("StorageClass", value_at(".spec.storageClassName")),
        Column("VolumeAttributesClass", value_at(".spec.volumeAttributesClassName", _UNSET)),
        Column("Reason", value_at(".status.reason")),
        AGE,
        Column("VolumeMode", value_at(".spec.volumeMode"), WIDE),
    ),
    "StorageClass": (
        Column("Name", _class_name, format="name"),
        Column("Provisioner", value_at(".provisioner")),
        Column("ReclaimPolicy", value_at(".reclaimPolicy")),
        Column("VolumeBindingMode", value_at(".volumeBindingMode")),
        Column("AllowVolumeExpansion", flag_at(".allowVolumeExpansion")),
        AGE,
    ),
    "PriorityClass": (
        NAME,
        Column("Value", count_at(".value"), type="integer"),
        Column("Global-Default", flag_at(".globalDefault"), type="boolean"),
        AGE,
        Column("PreemptionPolicy", value_at(".preemptionPolicy")),
    ),
    "RuntimeClass": (NAME, Column("Handler", value_at(".handler")), AGE),
    "Endpoints": (NAME, Column("Endpoints", _endpoints), AGE),
    "EndpointSlice": (
        NAME,
        Column("AddressType", value_at(".addressType")),
        Column("Ports", joined(".ports[*].port", _UNSET)),
        Column("Endpoints", joined(".endpoints[*].addresses[*]", _UNSET)),
        AGE,
    ),
    "Ingress": (
        NAME,
        Column("Class", value_at(".spec.ingressClassName", NONE)),
        Column("Hosts", joined(".spec.rules[*].host", "*")),
        Column("Address", _ingress_address),
        Column("Ports", lambda ingress, _: "80, 443" if "tls" in ingress["spec"] else "80"),
        AGE,
    ),
    "NetworkPolicy": (NAME, Column("Pod-Selector", selector_at(".spec.podSelector")), AGE),
    "ComponentStatus": (
        NAME,
        Column("Status", value_at(".conditions[0].type")),
        Column("Message", value_at(".conditions[0].message")),
        Column("Error", value_at(".conditions[0].error")),
    ),
    "MutatingWebhookConfiguration": _WEBHOOKS,
    "ValidatingWebhookConfiguration": _WEBHOOKS,
    "RoleBinding": _BINDING,
    "ClusterRoleBinding": _BINDING,
}
