"""Services. One gets a cluster IP and node ports, at which nothing listens."""

from collections.abc import Callable

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.names import Problems
from jobcore_fake.api.errors import invalid
from jobcore_fake.api.kinds.rules.common import dns_1035_label
from jobcore_fake.api.kinds.service_addresses import (
    Allocator,
    has_cluster_ip,
    has_health_check,
    has_node_ports,
    is_balanced,
)
from jobcore_fake.api.kinds.service_rules import check_service, check_service_update
from jobcore_fake.api.kinds.stored import StoredKind
from jobcore_fake.api.schema import as_go_stores
from jobcore_fake.api.served import BUILT_IN
from jobcore_fake.api.server_defaults import is_external

# A field that is left as it was goes when the Service becomes one that has no use for it.
_USED_BY: dict[str, Callable[[Json], bool]] = {
    "allocateLoadBalancerNodePorts": is_balanced,
    "clusterIP": has_cluster_ip,
    "clusterIPs": has_cluster_ip,
    "externalTrafficPolicy": is_external,
    "healthCheckNodePort": has_health_check,
    "ipFamilies": has_cluster_ip,
    "ipFamilyPolicy": has_cluster_ip,
    "loadBalancerClass": is_balanced,
}


class ServiceKind(StoredKind):
    served = BUILT_IN["v1 services"]

    def as_requested(self, sent: Json, prepared: Json) -> Json:
        return as_go_stores(self.resource, sent)

    def prepare(self, obj: Json, old: Json | None) -> None:
        super().prepare(obj, old)
        spec = obj["spec"]
        if old:
            _keep_allocated(spec, old["spec"])
            _drop_unused(spec, old["spec"])
            if not is_balanced(spec):
                obj["status"] = obj["status"] | {"loadBalancer": {}}
        elif "clusterIP" in spec:
            spec.setdefault("clusterIPs", [spec["clusterIP"]])
        if not has_cluster_ip(spec):
            spec.pop("internalTrafficPolicy", None)
        # The server allocates before it validates, and reports only the first failure to allocate.
        if problems := Allocator(self.table, obj, old).allocate():
            raise invalid(self.resource, obj["metadata"].get("name", ""), problems)

    def check_name(self, name: str) -> Problems:
        return dns_1035_label(name)

    def check(self, obj: Json, old: Json | None) -> Errors:
        yield from check_service(obj["spec"])
        if old:
            yield from check_service_update(obj["spec"], old["spec"])

    def check_status(self, obj: Json, old: Json) -> Errors:
        if obj["status"]["loadBalancer"] and not is_balanced(obj["spec"]):
            detail = "may only be used when `spec.type` is 'LoadBalancer'"
            yield FieldError.forbidden("status.loadBalancer.ingress", detail)
        else:
            yield from super().check_status(obj, old)


def _keep_allocated(spec: Json, old: Json) -> None:
    """An update need not repeat what the server chose."""
    if has_cluster_ip(spec) and has_cluster_ip(old):
        spec.setdefault("clusterIP", old["clusterIP"])
        spec.setdefault("clusterIPs", old["clusterIPs"])
    if spec.get("clusterIP") == old.get("clusterIP"):
        if "clusterIPs" in old:
            spec.setdefault("clusterIPs", old["clusterIPs"])
    elif spec.get("clusterIPs") == old.get("clusterIPs"):
        spec.pop("clusterIPs", None)
        spec |= {"clusterIPs": [spec["clusterIP"]]} if "clusterIP" in spec else {}
    if has_node_ports(spec) and has_node_ports(old):
        by_name = {port.get("name"): port.get("nodePort") for port in old.get("ports", ())}
        stated = _node_ports(spec)
        for port in spec.get("ports", ()):
            if (number := by_name.get(port.get("name"))) and number not in stated:
                port.setdefault("nodePort", number)
    if has_health_check(spec) and has_health_check(old):
        spec.setdefault("healthCheckNodePort", old["healthCheckNodePort"])


def _drop_unused(spec: Json, old: Json) -> None:
    for field, uses in _USED_BY.items():
        if uses(old) and not uses(spec) and spec.get(field) == old.get(field):
            spec.pop(field, None)
    if has_node_ports(old) and not has_node_ports(spec) and _node_ports(spec) <= _node_ports(old):
        for port in spec.get("ports", ()):
            port.pop("nodePort", None)


def _node_ports(spec: Json) -> set[int]:
    return {port["nodePort"] for port in spec.get("ports", ()) if "nodePort" in port}
