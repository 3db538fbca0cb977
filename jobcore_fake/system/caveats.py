"""Saying so when an object is stored that would have an effect on a cluster, and has none here."""

from collections.abc import Callable

from jobcore import Json, Resource
from jobcore_fake.api import ApiServer
from jobcore_fake.api.served import BUILT_IN

_WEBHOOKS = "no webhook is called. A create that must pass one is refused, and other writes are not"
_ONLY_TYPES = "is only stored, and checked only for types and required fields"
_RBAC = "is not enforced: every request is allowed"
_OF_EVERY = {
    "CertificateSigningRequest": "is never approved or signed",
    "ClusterRoleBinding": _RBAC,
    "DeviceClass": _ONLY_TYPES,
    "FlowSchema": _ONLY_TYPES,
    "HorizontalPodAutoscaler": "scales nothing",
    "Ingress": "gets no address, and routes nothing",
    "MutatingWebhookConfiguration": f"is stored, but {_WEBHOOKS}",
    "NetworkPolicy": "blocks no traffic",
    "PriorityLevelConfiguration": _ONLY_TYPES,
    "ReplicationController": "gets no pods",
    "ResourceClaim": _ONLY_TYPES,
    "ResourceClaimTemplate": _ONLY_TYPES,
    "ResourceSlice": _ONLY_TYPES,
    "RoleBinding": _RBAC,
    "ServiceCIDR": "gives no Service an address",
    "ValidatingAdmissionPolicy": (
        "is neither compiled nor evaluated. A create that it could deny is refused, and other "
        "writes are not"
    ),
    "ValidatingWebhookConfiguration": f"is stored, but {_WEBHOOKS}",
    "VolumeAttachment": "attaches nothing",
}
_POD_SECURITY = "pod-security.kubernetes.io/enforce"


def _lack(kind: str, obj: Json) -> str | None:
    match kind, obj:
        case "APIService", {"spec": {"service": _}}:
            return "does not serve its API"
        case "ClusterRole", {"aggregationRule": _}:
            return "gathers no rules by its aggregationRule"
        case "Namespace", _:
            level = obj["metadata"]["labels"].get(_POD_SECURITY, "privileged")
            return None if level == "privileged" else f"does not enforce Pod Security ({level})"
        case "Secret", {"type": "kubernetes.io/service-account-token"}:
            return "is given no token"
        case "Service", {"spec": {"type": "LoadBalancer"}}:
            return "gets no load balancer and no endpoints"
        case "Service", {"spec": {"selector": _}}:
            return "gets no endpoints"
    return _OF_EVERY.get(kind)


_KINDS = (*_OF_EVERY, "APIService", "ClusterRole", "Namespace", "Secret", "Service")
_WATCHED = {str(s.resource): s.resource for s in BUILT_IN.values() if s.resource.kind in _KINDS}


def report_caveats(api: ApiServer, caveat: Callable[[str], object]) -> None:
    """Each is said once, of the first object that it applies to."""
    said: set[tuple[str, str]] = set()

    def on_write(_: str, resource: Resource, __: Json | None, new: Json | None) -> None:
        if new and (lack := _lack(resource.kind, new)) and (resource.kind, lack) not in said:
            said.add((resource.kind, lack))
            caveat(f'{resource.kind} "{new["metadata"]["name"]}" {lack}')

    for resource in _WATCHED.values():
        api.subscribe(resource, on_write)
