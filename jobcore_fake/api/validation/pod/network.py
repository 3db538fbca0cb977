"""A pod's ports, host names and DNS."""

from collections.abc import Iterable

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_present, entries
from jobcore.validation.names import Problems, dns_label, dns_subdomain, invalid
from jobcore_fake.api.validation.fields import (
    check_between,
    check_choice,
    check_grammar,
    check_text,
    check_unique,
)
from jobcore_fake.api.validation.names import ip_address, port_name

_DNS_POLICIES = ("ClusterFirstWithHostNet", "ClusterFirst", "Default", "None")
_MOST_NAMESERVERS = 3
_MOST_SEARCHES = 32
_MOST_SEARCH_CHARACTERS = 2048


def check_ports(container: Json, path: str) -> Errors:
    names: set[str] = set()
    for port, at in entries(container, "ports", path):
        if name := port.get("name"):
            problems = port_name(name)
            yield from invalid(f"{at}.name", name, problems)
            if not problems:
                yield from check_unique(name, names, f"{at}.name")
        yield from check_present(port, "containerPort", at)
        for field in ("containerPort", "hostPort"):
            if port.get(field):
                yield from check_between(port, field, at, 1, 65535)
        yield from check_choice(port, "protocol", at, ("SCTP", "TCP", "UDP"))


def check_network(spec: Json, path: str) -> Errors:
    yield from _check_host_ports(entries(spec, "containers", path))
    # Init containers run one at a time, and may reuse each other's host ports.
    for container in spec.get("initContainers", ()):
        yield from _check_host_ports([(container, f"{path}.initContainers[0]")])
    if spec.get("hostNetwork"):
        yield from _check_host_network(spec, path)
    yield from check_choice(spec, "dnsPolicy", path, _DNS_POLICIES)
    yield from _check_dns_config(spec, f"{path}.dnsConfig")
    yield from check_grammar(spec, "hostname", path, dns_label)
    yield from check_grammar(spec, "subdomain", path, dns_label)
    for alias, at in entries(spec, "hostAliases", path):
        yield from check_text(alias, "ip", at, ip_address)
        for name, name_path in entries(alias, "hostnames", at):
            yield from invalid(name_path, name, dns_subdomain(name))


def _check_host_ports(containers: Iterable[tuple[Json, str]]) -> Errors:
    taken: set[str] = set()
    for container, path in containers:
        for port, at in entries(container, "ports", path):
            if "hostPort" in port:
                address = f"{port.get('hostIP', '')}/{port['protocol']}/{port['hostPort']}"
                yield from check_unique(address, taken, f"{at}.hostPort")


def _check_host_network(spec: Json, path: str) -> Errors:
    for container, container_path in entries(spec, "containers", path):
        for port, at in entries(container, "ports", container_path):
            if "hostPort" in port and port["hostPort"] != port.get("containerPort"):
                detail = "must match `containerPort` when `hostNetwork` is true"
                yield FieldError.invalid(f"{at}.hostPort", port["hostPort"], detail)


def _check_dns_config(spec: Json, path: str) -> Errors:
    config = spec.get("dnsConfig", {})
    if spec["dnsPolicy"] == "None" and "dnsConfig" not in spec:
        yield FieldError.required(path, "must provide `dnsConfig` when `dnsPolicy` is None")
    elif spec["dnsPolicy"] == "None" and not config.get("nameservers"):
        detail = "must provide at least one DNS nameserver when `dnsPolicy` is None"
        yield FieldError.required(f"{path}.nameservers", detail)
        return
    servers, searches = config.get("nameservers", ()), config.get("searches", ())
    if len(servers) > _MOST_NAMESERVERS:
        detail = f"must not have more than {_MOST_NAMESERVERS} nameservers"
        yield FieldError.invalid(f"{path}.nameservers", servers, detail)
    for server, at in entries(config, "nameservers", path):
        yield from invalid(at, server, ip_address(server))
    if len(searches) > _MOST_SEARCHES:
        detail = f"must not have more than {_MOST_SEARCHES} search paths"
        yield FieldError.invalid(f"{path}.searches", searches, detail)
    if len(" ".join(searches)) > _MOST_SEARCH_CHARACTERS:
        detail = f"must not have more than {_MOST_SEARCH_CHARACTERS} characters, with spaces"
        yield FieldError.invalid(f"{path}.searches", searches, detail)
    for domain, at in entries(config, "searches", path):
        yield from invalid(at, domain, _search_domain(domain))
    for option, at in entries(config, "options", path):
        if not option.get("name"):
            yield FieldError.required(at, "must not be empty")


def _search_domain(domain: str) -> Problems:
    """A subdomain that may end in a dot, and have underscores in or before its labels."""
    if domain == ".":
        return ()
    labels = (label.removeprefix("_") for label in domain.removesuffix(".").split("."))
    return dns_subdomain(".".join(labels).replace("_", "-"))
