"""The cluster IPs and node ports of Services, in a cluster that has only IPv4."""

from ipaddress import IPv4Address, IPv4Network
from zlib import crc32

from jobcore import ApiError, Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.fields import entries
from jobcore.validation.names import invalid
from jobcore_fake.api.store import Table
from jobcore_fake.api.validation.fields import check_option, check_unique
from jobcore_fake.api.validation.names import ip_address

SERVICE_RANGE = IPv4Network("10.96.0.0/12")
_NODE_PORTS = range(30000, 32768)
# The start of each range is left to Services that ask for a particular value.
_CHOSEN_PORTS = _NODE_PORTS[86:]
_CHOSEN_ADDRESSES = range(int(SERVICE_RANGE[257]), int(SERVICE_RANGE[-1]))
_FAMILIES = ("IPv4", "IPv6")
_POLICIES = ("PreferDualStack", "RequireDualStack", "SingleStack")


def has_cluster_ip(spec: Json) -> bool:
    return bool(spec["type"] != "ExternalName")


def is_balanced(spec: Json) -> bool:
    return bool(spec["type"] == "LoadBalancer")


def has_node_ports(spec: Json) -> bool:
    return spec["type"] in ("LoadBalancer", "NodePort")


def has_health_check(spec: Json) -> bool:
    return is_balanced(spec) and spec["externalTrafficPolicy"] == "Local"


class Allocator:
    """Fills in one Service's spec. What is free follows from the others that are stored."""

    def __init__(self, table: Table, service: Json, old: Json | None) -> None:
        self._spec: Json = service["spec"]
        self._old: Json = old["spec"] if old else {}
        self._start = crc32(service["metadata"]["uid"].encode())
        self._others = [
            each["spec"]
            for services in table.namespaces.values()
            for each in services.values()
            if each["metadata"]["uid"] != service["metadata"]["uid"]
        ]

    def allocate(self) -> list[FieldError]:
        """The errors of the first step that fails."""
        steps = (self._check_addresses, self._set_families, self._set_address, self._set_ports)
        for step in steps if has_cluster_ip(self._spec) else ():
            if errors := list(step()):
                return errors
        return []

    def _check_addresses(self) -> Errors:
        spec = self._spec
        addresses = spec.get("clusterIPs", [])
        if addresses and addresses[0] != spec.get("clusterIP"):
            detail = "must be empty when `clusterIP` is not specified"
            if "clusterIP" in spec:
                detail = "first value must match `clusterIP`"
            yield FieldError.invalid("spec.clusterIPs", addresses, detail)
        seen: set[str] = set()
        for family, at in entries(spec, "ipFamilies", "spec"):
            if family not in _FAMILIES:
                yield FieldError.unsupported(at, family, _FAMILIES)
            yield from check_unique(family, seen, at)
        yield from check_option(spec, "ipFamilyPolicy", "spec", _POLICIES)
        families = spec.get("ipFamilies", [])
        for position, address in enumerate(() if addresses == ["None"] else addresses):
            at = f"spec.clusterIPs[{position}]"
            yield from invalid(at, address, ip_address(address))
            family = _FAMILIES[":" in address]
            if not ip_address(address) and {*families[position : position + 1]} & {*_FAMILIES} - {
                family
            }:
                detail = f"expected an {families[position]} value as indicated by `ipFamilies`"
                yield FieldError.invalid(at, address, detail)

    def _set_families(self) -> Errors:
        spec = self._spec
        is_bare = spec.get("clusterIP") == "None" and "selector" not in spec
        usual = "RequireDualStack" if is_bare else "SingleStack"
        policy = spec.setdefault("ipFamilyPolicy", self._old.get("ipFamilyPolicy", usual))
        addresses = [each for each in spec.get("clusterIPs", ()) if each != "None"]
        families = list(spec.get("ipFamilies", ()))
        if policy == "SingleStack" and len(families) > 1:
            if families != self._old.get("ipFamilies"):
                detail = "must be 'RequireDualStack' or 'PreferDualStack' when multiple IP families"
                yield FieldError.invalid("spec.ipFamilyPolicy", policy, f"{detail} are specified")
            del families[1:]
        elif policy != "SingleStack" and 0 < len(families) < len(self._old.get("ipFamilies", ())):
            detail = "must be 'SingleStack' to release the secondary IP family"
            yield FieldError.invalid("spec.ipFamilyPolicy", policy, detail)
        for position, address in list(enumerate(addresses))[len(families) :]:
            if ":" in address:
                detail = "IPv6 is not configured on this cluster"
                yield FieldError.invalid(f"spec.clusterIPs[{position}]", addresses, detail)
                return
        if len(addresses) > 1:
            yield FieldError.invalid(
                "spec.clusterIPs", addresses, "may specify no more than one IP for each IP family"
            )
        spec["ipFamilies"] = families = families or ["IPv4"]
        if is_bare:
            families += [
                each for each in _FAMILIES if each not in families and policy != "SingleStack"
            ]
            return
        if policy == "RequireDualStack":
            detail = "this cluster is not configured for dual-stack services"
            yield FieldError.invalid("spec.ipFamilyPolicy", policy, detail)
        for family, at in entries(spec, "ipFamilies", "spec"):
            if family != "IPv4":
                yield FieldError.invalid(at, family, "not configured on this cluster")

    def _set_address(self) -> Errors:
        spec, taken = self._spec, {each.get("clusterIP") for each in self._others}
        if "clusterIP" not in spec:
            count = len(_CHOSEN_ADDRESSES)
            numbers = (_CHOSEN_ADDRESSES[(self._start + step) % count] for step in range(count))
            spec["clusterIP"] = next(
                a for a in map(str, map(IPv4Address, numbers)) if a not in taken
            )
            spec["clusterIPs"] = [spec["clusterIP"]]
        elif (address := spec["clusterIP"]) != "None" and "clusterIP" not in self._old:
            why = "provided IP is already allocated" if address in taken else None
            if not _is_in_range(address):
                why = "the provided network does not match the current range"
            if why:
                detail = f"failed to allocate IP {address}: {why}"
                yield FieldError.invalid("spec.clusterIPs", spec["clusterIPs"], detail)

    def _set_ports(self) -> Errors:
        spec = self._spec
        taken = {each.get("healthCheckNodePort") for each in self._others}
        taken |= {port.get("nodePort") for each in self._others for port in each.get("ports", ())}
        ports = [*entries(spec, "ports", "spec")] if has_node_ports(spec) else []
        chooses = spec.get("allocateLoadBalancerNodePorts", True) or not is_balanced(spec)
        # Ports that differ only in their protocol share a node port.
        by_port: dict[int, int] = {}
        stated = {port["port"]: port["nodePort"] for port, _ in ports if "nodePort" in port}
        own = {port.get("nodePort") for port, _ in ports}
        for port, at in ports:
            if "nodePort" in port:
                of_others = {number for each, number in by_port.items() if each != port["port"]}
                refused = taken if self._old else taken | of_others
                if error := _refusal(port["nodePort"], refused, f"{at}.nodePort"):
                    yield error
                    return
            elif chooses:
                shared = None if self._old else (stated | by_port).get(port["port"])
                port["nodePort"] = shared or self._free_port(taken | own)
            if "nodePort" in port:
                by_port.setdefault(port["port"], port["nodePort"])
                own.add(port["nodePort"])
        if has_health_check(spec):
            number = spec.setdefault("healthCheckNodePort", self._free_port(taken | own))
            is_new = "healthCheckNodePort" not in self._old
            if is_new and (error := _refusal(number, taken | own, "")):
                why = f"failed to allocate requested HealthCheck NodePort {number}: {error.detail}"
                raise ApiError(500, "InternalError", f"Internal error occurred: {why}")

    def _free_port(self, taken: set[int | None]) -> int:
        if not (free := [number for number in _CHOSEN_PORTS if number not in taken]):
            why = "failed to allocate a nodePort: range is full"
            raise ApiError(500, "InternalError", f"Internal error occurred: {why}")
        return free[self._start % len(free)]


def _is_in_range(address: str) -> bool:
    try:
        return SERVICE_RANGE[0] < IPv4Address(address) < SERVICE_RANGE[-1]
    except ValueError:
        return False


def _refusal(number: int, taken: set[int | None], path: str) -> FieldError | None:
    if number not in _NODE_PORTS:
        detail = "provided port is not in the valid range. The range of valid ports is 30000-32767"
        return FieldError.invalid(path, number, detail)
    if number in taken:
        return FieldError.invalid(path, number, "provided port is already allocated")
    return None
