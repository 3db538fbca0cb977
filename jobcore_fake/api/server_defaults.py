"""The defaults that OpenAPI does not give, by struct. Those of pods and workloads are elsewhere.

An entry is the values of absent fields, or a function from the struct to the defaulted struct.
"""

from collections.abc import Callable

from jobcore.model.wire import Json

RBAC = "rbac.authorization.k8s.io"


def is_external(service_spec: Json) -> bool:
    """Whether traffic from outside the cluster can reach a Service."""
    if service_spec["type"] == "ClusterIP":
        return "externalIPs" in service_spec
    return service_spec["type"] in ("LoadBalancer", "NodePort")


def _service(spec: Json) -> Json:
    spec = {"type": "ClusterIP", "sessionAffinity": "None"} | spec
    if spec["sessionAffinity"] == "None":
        spec.pop("sessionAffinityConfig", None)
    elif spec["sessionAffinity"] == "ClientIP":
        given = spec.get("sessionAffinityConfig", {}).get("clientIP", {})
        spec["sessionAffinityConfig"] = {"clientIP": {"timeoutSeconds": 10800} | given}
    if is_external(spec):
        spec.setdefault("externalTrafficPolicy", "Cluster")
    if spec["type"] != "ExternalName":
        spec.setdefault("internalTrafficPolicy", "Cluster")
    if spec["type"] == "LoadBalancer":
        spec.setdefault("allocateLoadBalancerNodePorts", True)
    return spec


def _limit_range_item(item: Json) -> Json:
    if item.get("type") != "Container":
        return item
    limits = item.get("max", {}) | item.get("default", {})
    requests = item.get("min", {}) | limits | item.get("defaultRequest", {})
    defaults = {"default": limits, "defaultRequest": requests}
    return item | {field: amounts for field, amounts in defaults.items() if amounts}


def _autoscaler(spec: Json) -> Json:
    target = {"type": "Utilization", "averageUtilization": 80}
    metric = {"type": "Resource", "resource": {"name": "cpu", "target": target}}
    return {"minReplicas": 1, "metrics": [metric]} | spec


def _scaling_behavior(behavior: Json) -> Json:
    double = {"type": "Percent", "value": 100, "periodSeconds": 15}
    defaults: Json = {
        "scaleUp": {
            "stabilizationWindowSeconds": 0,
            "policies": [{"type": "Pods", "value": 4, "periodSeconds": 15}, double],
        },
        "scaleDown": {"policies": [double]},
    }
    return {
        way: {"selectPolicy": "Max"} | rules | behavior.get(way, {})
        for way, rules in defaults.items()
    }


def _device_request(request: Json) -> Json:
    request = {"allocationMode": "ExactCount"} | request
    return {"count": 1} | request if request["allocationMode"] == "ExactCount" else request


def _node(spec: Json) -> Json:
    """The two fields are one inside the server, and the older wins."""
    ranges = spec.get("podCIDRs", [])
    if "podCIDR" in spec and ranges[:1] != [spec["podCIDR"]]:
        ranges = [spec["podCIDR"]]
    return spec | {"podCIDR": ranges[0], "podCIDRs": ranges} if ranges else spec


_MATCH_ALL: Json = {"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}}
_WEBHOOK = _MATCH_ALL | {"failurePolicy": "Fail", "timeoutSeconds": 10}
SERVER_DEFAULTS: dict[str, Json | Callable[[Json], Json]] = {
    "CSIDriverSpec": {
        "attachRequired": True,
        "fsGroupPolicy": "ReadWriteOnceWithFSType",
        "podInfoOnMount": False,
        "requiresRepublish": False,
        "seLinuxMount": False,
        "storageCapacity": False,
        "volumeLifecycleModes": ["Persistent"],
    },
    "DeviceSubRequest": _device_request,
    "EndpointPort": {"protocol": "TCP"},
    "ExactDeviceRequest": _device_request,
    "ExemptPriorityLevelConfiguration": {"lendablePercent": 0, "nominalConcurrencyShares": 0},
    "FlowSchemaSpec": lambda spec: (
        spec | {"matchingPrecedence": spec.get("matchingPrecedence") or 1000}
    ),
    "HorizontalPodAutoscalerBehavior": _scaling_behavior,
    "HostPathVolumeSource": {"type": ""},
    "IngressClassParametersReference": {"scope": "Cluster"},
    "LimitRangeItem": _limit_range_item,
    "LimitedPriorityLevelConfiguration": {"lendablePercent": 0, "nominalConcurrencyShares": 30},
    "LoadBalancerIngress": lambda entry: {"ipMode": "VIP"} | entry if "ip" in entry else entry,
    "MatchResources": _MATCH_ALL,
    "MutatingWebhook": _WEBHOOK | {"reinvocationPolicy": "Never"},
    "NamedRuleWithOperations": {"scope": "*"},
    "NamespaceStatus": {"phase": "Active"},
    "NetworkPolicyPort": {"protocol": "TCP"},
    "NetworkPolicySpec": lambda spec: (
        {"policyTypes": ["Ingress", "Egress"] if "egress" in spec else ["Ingress"]} | spec
    ),
    "NodeSpec": _node,
    "NodeStatus": lambda status: (
        {"allocatable": status["capacity"]} | status if "capacity" in status else status
    ),
    "PersistentVolumeClaimSpec": {"volumeMode": "Filesystem"},
    "PersistentVolumeClaimStatus": {"phase": "Pending"},
    "PersistentVolumeSpec": {"persistentVolumeReclaimPolicy": "Retain", "volumeMode": "Filesystem"},
    "PersistentVolumeStatus": {"phase": "Pending"},
    "PriorityClass": {"preemptionPolicy": "PreemptLowerPriority"},
    "QueuingConfiguration": lambda given: {
        field: given.get(field) or default
        for field, default in (("queues", 64), ("handSize", 8), ("queueLengthLimit", 50))
    },
    "RoleRef": {"apiGroup": RBAC},
    "RuleWithOperations": {"scope": "*"},
    "Secret": {"type": "Opaque"},
    "ServicePort": lambda port: (
        port | {"targetPort": port.get("targetPort") or port.get("port", 0)}
    ),
    "ServiceSpec": _service,
    "StorageClass": {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
    "ValidatingAdmissionPolicySpec": {"failurePolicy": "Fail"},
    "ValidatingWebhook": _WEBHOOK,
    "admissionregistration.v1.ServiceReference": {"port": 443},
    "apiregistration.v1.ServiceReference": {"port": 443},
    "autoscaling.v1.HorizontalPodAutoscalerSpec": {"minReplicas": 1},
    "autoscaling.v2.HorizontalPodAutoscalerSpec": _autoscaler,
    "discovery.v1.EndpointPort": {"name": "", "protocol": "TCP"},
    "rbac.v1.Subject": lambda subject: (
        {"apiGroup": RBAC} | subject if subject.get("kind") in ("Group", "User") else subject
    ),
}

GATED_FIELDS = {
    "CSIDriverSpec": ("nodeAllocatableUpdatePeriodSeconds",),
    "Device": (
        *("allNodes", "allowMultipleAllocations", "bindingConditions", "bindingFailureConditions"),
        *("bindsToNode", "consumesCounters", "nodeName", "nodeSelector", "taints"),
    ),
    "DeviceCapacity": ("requestPolicy",),
    "DeviceClassSpec": ("extendedResourceName",),
    "DeviceConstraint": ("distinctAttribute",),
    "DeviceSubRequest": ("capacity", "tolerations"),
    "ExactDeviceRequest": ("capacity", "tolerations"),
    "HPAScalingRules": ("tolerance",),
    "LeaseSpec": ("preferredHolder", "strategy"),
    "NodeSpec": ("configSource",),
    "ResourceSliceSpec": ("perDeviceNodeSelection", "sharedCounters"),
    "TypedObjectReference": ("namespace",),
}
"""The fields that the server drops, since their feature gates are off by default."""
