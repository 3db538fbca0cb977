"""Endpoints, Ingresses, NetworkPolicies and address ranges."""

from ipaddress import ip_network

from jobcore import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_present, entries
from jobcore.validation.names import Problems, dns_label, dns_subdomain, invalid, qualified_name
from jobcore_fake.api.kinds.kind import path_segment
from jobcore_fake.api.kinds.rules.common import (
    Rules,
    among,
    cidr,
    distinct,
    dns_1035_label,
    needed,
    one_of,
    port,
    routable_address,
    spelt,
)
from jobcore_fake.api.validation.fields import check_grammar
from jobcore_fake.api.validation.names import ip_address

_NOT_IN_A_PATH = ("//", "/./", "/../", "%2f", "%2F")


def _check_subset(subset: Json, path: str) -> Errors:
    if not subset.keys() & {"addresses", "notReadyAddresses"}:
        yield FieldError.required(path, "must specify `addresses` or `notReadyAddresses`")
    for each, at in entries(subset, "ports", path):
        if len(subset["ports"]) > 1:
            yield from check_present(each, "name", at)


def _check_slice(endpoints: Json, path: str) -> Errors:
    family = endpoints["addressType"]

    def address(text: str) -> Problems:
        if family == "FQDN":
            return dns_subdomain(text.removesuffix("."))
        is_other = (":" in text) != (family == "IPv6")
        return routable_address(text) or ((f"must be an {family} address",) if is_other else ())

    for endpoint, at in entries(endpoints, "endpoints", path):
        yield from spelt(address, "addresses")(endpoint, at)


def _host(text: str) -> Problems:
    return dns_subdomain(text.removeprefix("*."))


def _rule_host(text: str) -> Problems:
    return _host(text) if ip_address(text) else ("must be a DNS name, not an IP address",)


def _check_ingress(spec: Json, path: str) -> Errors:
    if not spec.keys() & {"rules", "defaultBackend"}:
        yield FieldError.invalid(path, None, "either `defaultBackend` or `rules` must be specified")


def _check_path(route: Json, path: str) -> Errors:
    text, at = route.get("path", ""), f"{path}.path"
    is_matched = route.get("pathType") in ("Exact", "Prefix")
    if (text or is_matched) and not text.startswith("/"):
        yield FieldError.invalid(at, text, "must be an absolute path")
    if is_matched:
        yield from invalid(
            at, text, tuple(f"must not contain '{s}'" for s in _NOT_IN_A_PATH if s in text)
        )
        if text.endswith(("/.", "/..")):
            yield FieldError.invalid(at, text, f"cannot end with '{text[text.rindex('/') :]}'")


def _controller(text: str) -> Problems:
    domain, _, path = text.partition("/")
    if path and " " not in path and len(text) <= 250 and not dns_subdomain(domain):
        return ()
    return ('must be a domain-prefixed path (such as "acme.io/foo")',)


def _check_parameters(reference: Json, path: str) -> Errors:
    if reference["scope"] == "Namespace":
        yield from check_present(reference, "namespace", path)
    elif "namespace" in reference:
        detail = "`parameters.scope` is set to 'Cluster'"
        yield FieldError.forbidden(f"{path}.namespace", detail)


def _check_port_range(ports: Json, path: str) -> Errors:
    first, last = ports.get("port"), ports.get("endPort")
    if last is not None and not (isinstance(first, int) and first <= last):
        detail = "must be greater than or equal to `port`, which must be a number"
        yield FieldError.invalid(f"{path}.endPort", last, detail)


def _check_peer(peer: Json, path: str) -> Errors:
    if not peer:
        yield FieldError.required(path, "must specify a peer")
    elif "ipBlock" in peer and len(peer) > 1:
        yield FieldError.forbidden(path, "may not specify both ipBlock and another peer")


def _check_exceptions(block: Json, path: str) -> Errors:
    for text, at in entries(block, "except", path):
        if not cidr(text) and not cidr(block["cidr"]):
            outer, inner = (ip_network(each, strict=False) for each in (block["cidr"], text))
            if inner.network_address not in outer or inner.prefixlen <= outer.prefixlen:
                yield FieldError.invalid(at, text, "must be a strict subset of `cidr`")


_REFERENCE = [spelt(dns_subdomain, "apiGroup"), spelt(path_segment, "kind", "name")]
RULES: Rules = {
    "Endpoint": [spelt(dns_label, "hostname"), spelt(dns_subdomain, "nodeName")],
    "EndpointAddress": [
        spelt(routable_address, "ip"),
        spelt(dns_label, "hostname"),
        spelt(dns_subdomain, "nodeName"),
    ],
    "EndpointPort": [
        spelt(dns_label, "name"),
        spelt(port, "port"),
        spelt(qualified_name, "appProtocol"),
    ],
    "EndpointSlice": [_check_slice, distinct("ports", "name")],
    "EndpointSubset": [_check_subset],
    "HTTPIngressPath": [_check_path],
    "IPBlock": [spelt(cidr, "cidr", "except"), _check_exceptions],
    "IngressBackend": [one_of("service", "resource")],
    "IngressClassParametersReference": [
        *_REFERENCE,
        among("scope", "Cluster", "Namespace"),
        spelt(dns_label, "namespace"),
        _check_parameters,
    ],
    "IngressClassSpec": [needed("controller"), spelt(_controller, "controller")],
    "IngressRule": [spelt(_rule_host, "host")],
    "IngressServiceBackend": [spelt(dns_1035_label, "name")],
    "IngressSpec": [_check_ingress, spelt(dns_subdomain, "ingressClassName")],
    "IngressTLS": [spelt(_host, "hosts"), spelt(dns_subdomain, "secretName")],
    "NetworkPolicyPeer": [_check_peer],
    "NetworkPolicyPort": [spelt(port, "port", "endPort"), _check_port_range],
    "ParentReference": [
        needed("resource", "name"),
        spelt(dns_subdomain, "group"),
        spelt(path_segment, "resource", "name", "namespace"),
    ],
    "ServiceBackendPort": [one_of("name", "number"), spelt(port, "name", "number")],
    "ServiceCIDRSpec": [needed("cidrs"), spelt(cidr, "cidrs")],
    "TypedLocalObjectReference": _REFERENCE,
    "discovery.v1.EndpointPort": [
        lambda each, path: check_grammar(each, "name", path, dns_label),
        spelt(qualified_name, "appProtocol"),
    ],
}
