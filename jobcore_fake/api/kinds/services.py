"""Defaults and checks for Services. One gets a cluster IP, at which nothing listens."""

from ipaddress import IPv4Network
from zlib import crc32

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.fields import check_present, entries
from jobcore.validation.labels import check_labels
from jobcore.validation.names import Problems, dns_label
from jobcore_fake.api.kinds.stored import StoredKind
from jobcore_fake.api.pod_defaults import omit_empty
from jobcore_fake.api.served import BUILT_IN
from jobcore_fake.api.validation.fields import check_choice, check_grammar
from jobcore_fake.api.validation.names import port_name

_CLUSTER_IPS = IPv4Network("10.96.0.0/12")
_TYPES = ("ClusterIP", "ExternalName", "LoadBalancer", "NodePort")


def check_name(name: str) -> Problems:
    if name[:1].isdigit():
        return ("a DNS-1035 label must start with an alphabetic character",)
    return dns_label(name)


def default(service: Json, old: Json | None) -> None:
    given = omit_empty(service["spec"], also=("selector",))
    spec: Json = {"type": "ClusterIP", "sessionAffinity": "None"} | given
    service["spec"] = spec
    service["status"] = service["status"] or {"loadBalancer": {}}
    if "ports" in spec:
        spec["ports"] = [
            {"protocol": "TCP", "port": 0, "targetPort": port.get("port", 0)}
            | omit_empty(port, also=("targetPort", "nodePort"))
            for port in spec["ports"]
        ]
    if spec["type"] == "ExternalName":
        return
    offset = crc32(service["metadata"]["uid"].encode()) % _CLUSTER_IPS.num_addresses
    allocated = old and old["spec"].get("clusterIP")
    spec.setdefault("clusterIP", allocated or str(_CLUSTER_IPS[offset]))
    spec.setdefault("clusterIPs", [spec["clusterIP"]])
    spec.setdefault("ipFamilies", ["IPv4"])
    spec.setdefault("ipFamilyPolicy", "SingleStack")
    spec.setdefault("internalTrafficPolicy", "Cluster")


def check(service: Json, old: Json | None) -> Errors:
    spec = service["spec"]
    yield from check_choice(spec, "type", "spec", _TYPES)
    yield from check_choice(spec, "sessionAffinity", "spec", ("ClientIP", "None"))
    yield from check_labels(spec.get("selector", {}), "spec.selector")
    if spec["type"] == "ExternalName":
        yield from check_present(spec, "externalName", "spec")
    elif spec["clusterIP"] != "None":
        yield from check_present(spec, "ports", "spec")
    names = set()
    for port, path in entries(spec, "ports", "spec"):
        if len(spec["ports"]) > 1:
            yield from check_present(port, "name", path)
        if "name" in port and port["name"] in names:
            yield FieldError(f"{path}.name", "Duplicate", value=port["name"])
        names.add(port.get("name"))
        yield from _check_port(port, path)
    before, now = old and old["spec"].get("clusterIP"), spec.get("clusterIP")
    if before and now and before != now:
        yield FieldError.invalid("spec.clusterIPs[0]", [now], "may not change once set")


def _check_port(port: Json, path: str) -> Errors:
    yield from check_grammar(port, "name", path, dns_label)
    yield from check_choice(port, "protocol", path, ("SCTP", "TCP", "UDP"))
    for field in ("port", "targetPort"):
        if isinstance(port[field], str):
            yield from check_grammar(port, field, path, port_name)
        elif not 0 < port[field] < 2**16:
            detail = "must be between 1 and 65535, inclusive"
            yield FieldError.invalid(f"{path}.{field}", port[field], detail)


class ServiceKind(StoredKind):
    served = BUILT_IN["v1 services"]

    def prepare(self, obj: Json, old: Json | None) -> None:
        super().prepare(obj, old)
        default(obj, old)

    def check_name(self, name: str) -> Problems:
        return check_name(name)

    def check(self, obj: Json, old: Json | None) -> Errors:
        return check(obj, old)
