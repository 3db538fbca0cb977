"""The checks on the spec of a Service that has its defaults and its addresses."""

from collections.abc import Callable

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.fields import check_present, entries
from jobcore.validation.names import dns_label, dns_subdomain, invalid, qualified_name
from jobcore_fake.api.kinds.rules.common import (
    among,
    between,
    check_all,
    cidr,
    labels,
    port,
    routable_address,
    spelt,
)
from jobcore_fake.api.kinds.service_addresses import (
    has_cluster_ip,
    has_health_check,
    has_node_ports,
    is_balanced,
)
from jobcore_fake.api.server_defaults import is_external
from jobcore_fake.api.validation.fields import check_unique, given

_OF_SPEC = (
    among("type", "ClusterIP", "ExternalName", "LoadBalancer", "NodePort"),
    among("sessionAffinity", "ClientIP", "None"),
    among("internalTrafficPolicy", "Cluster", "Local"),
    among("trafficDistribution", "PreferClose", "PreferSameZone", "PreferSameNode"),
    labels("selector"),
    spelt(port, "healthCheckNodePort"),
    spelt(routable_address, "externalIPs"),
)
_OF_PORT = (
    spelt(dns_label, "name"),
    among("protocol", "SCTP", "TCP", "UDP"),
    spelt(port, "port", "targetPort"),
    spelt(qualified_name, "appProtocol"),
)
_ONLY_BALANCED = "may only be used when `type` is 'LoadBalancer'"
_SET_ONCE = "may not change once set"


def check_service(spec: Json) -> Errors:
    yield from check_all(_OF_SPEC, spec, "spec")
    yield from _check_ports(spec)
    yield from _check_outside_traffic(spec)
    if spec["sessionAffinity"] == "ClientIP":
        config, at = (
            spec["sessionAffinityConfig"]["clientIP"],
            "spec.sessionAffinityConfig.clientIP",
        )
        yield from between("timeoutSeconds", 1, 86_400)(config, at)
    if not has_cluster_ip(spec):
        for field in given(spec, ("clusterIPs", "ipFamilies", "ipFamilyPolicy")):
            yield FieldError.forbidden(f"spec.{field}", "may not be set for ExternalName services")
        if name := spec.get("externalName", "").removesuffix("."):
            yield from invalid("spec.externalName", name, dns_subdomain(name))
        else:
            yield FieldError.required("spec.externalName")
    elif spec["clusterIP"] != "None":
        yield from check_present(spec, "ports", "spec")
    elif has_node_ports(spec):
        detail = f"may not be set to 'None' for {spec['type']} services"
        yield FieldError.invalid("spec.clusterIPs[0]", "None", detail)


def check_service_update(spec: Json, old: Json) -> Errors:
    def changes(field: str, uses: Callable[[Json], bool]) -> bool:
        return uses(spec) and uses(old) and spec.get(field) != old.get(field)

    if changes("clusterIP", has_cluster_ip):
        yield FieldError.invalid("spec.clusterIPs[0]", spec["clusterIPs"], _SET_ONCE)
    if changes("loadBalancerClass", is_balanced):
        yield FieldError.invalid("spec.loadBalancerClass", spec.get("loadBalancerClass"), _SET_ONCE)
    if changes("healthCheckNodePort", has_health_check):
        yield FieldError.forbidden("spec.healthCheckNodePort", "field is immutable")


def _check_ports(spec: Json) -> Errors:
    names: set[str] = set()
    numbers: set[str] = set()
    node_ports: set[tuple[int, str]] = set()
    for each, at in entries(spec, "ports", "spec"):
        yield from check_all(_OF_PORT, each, at)
        if "name" in each:
            yield from check_unique(each["name"], names, f"{at}.name")
        elif len(spec["ports"]) > 1:
            yield FieldError.required(f"{at}.name")
        yield from check_unique(f"{each['port']}/{each['protocol']}", numbers, at)
        if "nodePort" in each:
            if spec["type"] == "ClusterIP":
                detail = "may not be used when `type` is 'ClusterIP'"
                yield FieldError.forbidden(f"{at}.nodePort", detail)
            yield from check_unique(
                (each["nodePort"], each["protocol"]), node_ports, f"{at}.nodePort"
            )


def _check_outside_traffic(spec: Json) -> Errors:
    if is_balanced(spec):
        yield from spelt(qualified_name, "loadBalancerClass")(spec, "spec")
    else:
        for field in given(spec, ("allocateLoadBalancerNodePorts", "loadBalancerClass")):
            yield FieldError.forbidden(f"spec.{field}", _ONLY_BALANCED)
    ranges, path = spec.get("loadBalancerSourceRanges", ()), "spec.LoadBalancerSourceRanges"
    if ranges and not is_balanced(spec):
        yield FieldError.forbidden(path, _ONLY_BALANCED)
    for position, text in enumerate(ranges):
        yield from invalid(f"{path}[{position}]", text, cidr(text.strip()))
    if is_external(spec):
        yield from among("externalTrafficPolicy", "Cluster", "Local")(spec, "spec")
    elif policy := spec.get("externalTrafficPolicy"):
        detail = "may only be set for externally-accessible services"
        yield FieldError.invalid("spec.externalTrafficPolicy", policy, detail)
    if "healthCheckNodePort" in spec and not has_health_check(spec):
        detail = (
            "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'"
        )
        yield FieldError.invalid("spec.healthCheckNodePort", spec["healthCheckNodePort"], detail)
