"""Requests, limits and resource claims, of a container and of a whole pod."""

from collections.abc import Callable
from fractions import Fraction

from jobcore.model.quantities import format_quantity, is_quantity, parse_quantity
from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import entries
from jobcore.validation.names import dns_label, dns_subdomain, invalid, qualified_name
from jobcore_fake.api.validation.fields import check_required, check_text, check_unique, given

_HUGE_PAGES = "hugepages-"


def check_container_resources(container: Json, spec: Json, path: str) -> Errors:
    resources, at = container["resources"], f"{path}.resources"
    yield from _check_requirements(resources, at, _check_container_resource)
    yield from _check_claims_used(resources, spec, at)
    yield from _check_resize_policy(container, spec["restartPolicy"], path)


def check_pod_resources(spec: Json, path: str) -> Errors:
    yield from _check_claims_declared(spec, path)
    overhead = {"limits": spec.get("overhead", {})}
    yield from _check_requirements(overhead, f"{path}.overhead", _check_container_resource)
    if "resources" not in spec:
        return
    resources, at = spec["resources"], f"{path}.resources"
    if spec.get("os", {}).get("name") == "windows":
        yield FieldError.forbidden(at, "may not be set for a windows pod")
        return
    if "claims" in resources:
        detail = "claims may not be set for Resources at pod-level"
        yield FieldError.forbidden(f"{at}.claims", detail)
    yield from _check_requirements(resources, at, _check_pod_resource)
    yield from _check_claims_used(resources, spec, at)
    yield from _check_covers_containers(spec, at)


def _check_requirements(
    resources: Json, path: str, check_name: Callable[[str, str], Errors]
) -> Errors:
    limits, requests = resources.get("limits", {}), resources.get("requests", {})
    for side, amounts in (("limits", limits), ("requests", requests)):
        for name, amount in amounts.items():
            yield from check_name(name, f"{path}.{side}[{name}]")
            yield from _check_amount(name, amount, f"{path}.{side}[{name}]")
    for name, amount in requests.items():
        exact = _is_extended(name) or name.startswith(_HUGE_PAGES)
        if name in limits:
            excess = parse_quantity(amount) - parse_quantity(limits[name])
            if excess > 0 or (exact and excess):
                relation = "equal to" if exact else "less than or equal to"
                detail = f"must be {relation} {name} limit of {limits[name]}"
                yield FieldError.invalid(f"{path}.requests", amount, detail)
        elif exact:
            detail = "Limit must be set for non overcommitable resources"
            yield FieldError.required(f"{path}.limits", detail)
    names = limits.keys() | requests.keys()
    if any(name.startswith(_HUGE_PAGES) for name in names) and not names & {"cpu", "memory"}:
        yield FieldError.forbidden(path, "HugePages require cpu or memory")


def _is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


def _check_container_resource(name: str, path: str) -> Errors:
    yield from invalid(path, name, qualified_name(name))
    standard = name in ("cpu", "memory", "ephemeral-storage") or name.startswith(_HUGE_PAGES)
    if "/" not in name and not standard:
        yield FieldError.invalid(path, name, "must be a standard resource type or fully qualified")
        yield FieldError.invalid(path, name, "must be a standard resource for containers")
    elif _is_extended(name) and name.startswith("requests."):
        yield FieldError.invalid(path, name, "doesn't follow extended resource name standard")


def _check_pod_resource(name: str, path: str) -> Errors:
    if name in ("cpu", "memory") or name.startswith(_HUGE_PAGES):
        yield from invalid(path, name, qualified_name(name))
    elif errors := list(_check_container_resource(name, path)):
        yield from errors
    else:
        yield FieldError.unsupported(path, name, ("cpu", _HUGE_PAGES, "memory"))


def _check_amount(name: str, amount: str, path: str) -> Errors:
    value = parse_quantity(amount)
    if value < 0:
        yield FieldError.invalid(path, amount, "must be greater than or equal to 0")
    if _is_extended(name) and value.denominator != 1:
        yield FieldError.invalid(path, amount, "must be an integer")
    if name.startswith(_HUGE_PAGES):
        size = name.removeprefix(_HUGE_PAGES)
        page = parse_quantity(size) if is_quantity(size) else 0
        if page <= 0 or page.denominator != 1 or value % page:
            detail = f"{amount} is not positive integer multiple of {name}"
            yield FieldError.invalid(path, amount, detail)


def _check_covers_containers(spec: Json, path: str) -> Errors:
    """A pod's own resources must be enough for its containers'."""
    resources = spec["resources"]
    for side in ("requests", "limits"):
        for name, amount in resources.get(side, {}).items():
            summed = side == "requests" or name.startswith(_HUGE_PAGES)
            if (
                summed
                and (needed := peak_amount(spec, side, name)) > parse_quantity(amount)
                and needed
            ):
                total = format_quantity(needed, like=amount)
                detail = f"must be greater than or equal to aggregate container {side} of {total}"
                yield FieldError.invalid(f"{path}.{side}[{name}]", amount, detail)
    pod_limits = resources.get("limits", {})
    for container, at in entries(spec, "containers", path):
        for name, amount in container["resources"].get("limits", {}).items():
            if name in pod_limits and parse_quantity(amount) > parse_quantity(pod_limits[name]):
                detail = f"must be less than or equal to pod limits of {pod_limits[name]}"
                yield FieldError.invalid(f"{at}[{name}].limits", amount, detail)


def peak_amount(spec: Json, side: str, name: str) -> Fraction:
    """The most that the containers ask for at once. A sidecar overlaps every later container."""

    def amount(container: Json) -> Fraction:
        return parse_quantity(container["resources"].get(side, {}).get(name, 0))

    peak = sidecars = Fraction(0)
    for container in spec.get("initContainers", ()):
        peak = max(peak, sidecars + amount(container))
        if container.get("restartPolicy") == "Always":
            sidecars += amount(container)
    return max(peak, sidecars + sum(map(amount, spec.get("containers", ()))))


def _check_claims_declared(spec: Json, path: str) -> Errors:
    names: set[str] = set()
    for claim, at in entries(spec, "resourceClaims", path):
        yield from check_required(claim, "name", at, dns_label)
        if claim.get("name"):
            yield from check_unique(claim["name"], names, f"{at}.name")
        sources = given(claim, ("resourceClaimName", "resourceClaimTemplateName"))
        for source in sources:
            yield from check_text(claim, source, at, dns_subdomain)
        if len(sources) != 1:
            detail = "must specify one of: `resourceClaimName`, `resourceClaimTemplateName`"
            yield FieldError.invalid(at, claim, detail)


def _check_claims_used(resources: Json, spec: Json, path: str) -> Errors:
    declared = {claim.get("name") for claim in spec.get("resourceClaims", ())}
    used: set[tuple[str, str]] = set()  # A claim's name, and one of its requests or "" for all.
    for claim, at in entries(resources, "claims", path):
        name, request = claim.get("name", ""), claim.get("request", "")
        if not name:
            yield FieldError.required(at)
            continue
        if request:
            yield from check_text(claim, "request", at, dns_label)
        if any(name == other and (part in ("", request) or not request) for other, part in used):
            yield FieldError(at, "Duplicate", value=name)
        used.add((name, request))
        if name not in declared:
            yield FieldError(at, "NotFound", "must be a name in pod.spec.resourceClaims", name)


def _check_resize_policy(container: Json, restart_policy: str, path: str) -> Errors:
    resources: set[str] = set()
    whole = f"{path}.resizePolicy"
    for policy, at in entries(container, "resizePolicy", path):
        resource, restart = policy.get("resourceName", ""), policy.get("restartPolicy", "")
        yield from check_unique(resource, resources, at)
        for value, choices in (
            (resource, ("cpu", "memory")),
            (restart, ("NotRequired", "RestartContainer")),
        ):
            if not value:
                yield FieldError.required(whole)
            elif value not in choices:
                yield FieldError.unsupported(whole, value, choices)
        if restart_policy == "Never" and restart != "NotRequired":
            detail = "must be 'NotRequired' when `restartPolicy` is 'Never'"
            yield FieldError.invalid(whole, restart, detail)
