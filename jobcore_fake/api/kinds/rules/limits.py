"""ResourceQuotas and LimitRanges."""

from itertools import combinations

from jobcore import Json
from jobcore.model.quantities import parse_quantity
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.names import Problems, invalid, qualified_name
from jobcore_fake.api.kinds.rules.common import Rules, distinct, not_negative, spelt
from jobcore_fake.api.schema_table import ENUMS

_COMPUTE = ("cpu", "memory", "ephemeral-storage")
_OF_PODS = {
    "pods",
    *(side + name for side in ("", "requests.", "limits.") for name in _COMPUTE[:2]),
}
_COUNTS = (
    *("pods", "configmaps", "secrets", "resourcequotas", "replicationcontrollers", "services"),
    *("persistentvolumeclaims", "services.nodeports", "services.loadbalancers"),
)
_QUOTA_NAMES = {
    *(side + name for side in ("", "requests.", "limits.") for name in _COMPUTE),
    *(*_COUNTS, "requests.storage"),
}
_SCOPES = ENUMS["ResourceQuotaSpec.scopes"]
_LIMITED_IN_SCOPE = {
    "BestEffort": {"pods"},
    "VolumeAttributesClass": {"persistentvolumeclaims", "requests.storage"},
}
_SCOPES_WITHOUT_VALUES = set(_SCOPES) - {"PriorityClass", "VolumeAttributesClass"}
_RISING = ("min", "defaultRequest", "default", "max")


def _is_standard(name: str) -> bool:
    return name in _QUOTA_NAMES or name.removeprefix("requests.").startswith("hugepages-")


def _is_extended(name: str) -> bool:
    is_native = "/" not in name or "kubernetes.io/" in name
    return not is_native and not name.startswith("requests.") and not qualified_name(name)


def check_quota_amounts(amounts: Json, path: str) -> Errors:
    for name, amount in amounts.items():
        at = f"{path}[{name}]"
        yield from invalid(at, name, qualified_name(name))
        if "/" not in name and not _is_standard(name):
            yield FieldError.invalid(
                at, name, "must be a standard resource type or fully qualified"
            )
            yield FieldError.invalid(at, name, "must be a standard resource for quota")
        yield from invalid(at, amount, not_negative(amount))
        if (name in _COUNTS or _is_extended(name)) and parse_quantity(amount).denominator != 1:
            yield FieldError.invalid(at, amount, "must be an integer")


def _check_quota(spec: Json, path: str) -> Errors:
    hard, at = spec.get("hard", {}), f"{path}.scopeSelector.matchExpressions"
    yield from check_quota_amounts(hard, f"{path}.hard")
    scopes, terms = (
        spec.get("scopes", []),
        spec.get("scopeSelector", {}).get("matchExpressions", []),
    )
    yield from _check_scopes(scopes, hard, f"{path}.scopes", f"{path}.scopes")
    yield from _check_scopes([term["scopeName"] for term in terms], hard, at, f"{at}.scopeName")
    for term in terms:
        operator, values = term["operator"], term.get("values")
        if term["scopeName"] in _SCOPES_WITHOUT_VALUES and operator != "Exists":
            detail = f"must be 'Exists' when scope is {term['scopeName']}"
            yield FieldError.invalid(f"{at}.operator", operator, detail)
        if operator not in ("In", "NotIn", "Exists", "DoesNotExist"):
            yield FieldError.invalid(f"{at}.operator", operator, "not a valid selector operator")
        elif operator.endswith("In") and not values:
            detail = "must be at least one value when `operator` is 'In' or 'NotIn'"
            yield FieldError.required(f"{at}.values", f"{detail} for scope selector")
        elif values and not operator.endswith("In"):
            detail = "must be no value when `operator` is 'Exist' or 'DoesNotExist'"
            yield FieldError.invalid(f"{at}.values", values, f"{detail} for scope selector")


def _check_scopes(scopes: list[str], hard: Json, path: str, name_path: str) -> Errors:
    for scope in scopes:
        if scope not in _SCOPES:
            yield FieldError.invalid(name_path, scope, "unsupported scope")
        elif set(filter(_is_standard, hard)) - _LIMITED_IN_SCOPE.get(scope, _OF_PODS):
            yield FieldError.invalid(path, scopes, "unsupported scope applied to resource")
        if f"Not{scope}" in scopes:
            yield FieldError.invalid(path, scopes, "conflicting scopes")


def _limit_type(name: str) -> Problems:
    if "/" in name or name in ("Container", "PersistentVolumeClaim", "Pod"):
        return qualified_name(name)
    return ("must be a standard limit type or fully qualified",)


def _check_limit(limit: Json, path: str) -> Errors:
    if limit["type"] == "Pod":
        for field in limit.keys() & {"default", "defaultRequest"}:
            yield FieldError.forbidden(
                f"{path}.{field}", "may not be specified when `type` is 'Pod'"
            )
    bounded = limit.get("min", {}) | limit.get("max", {})
    if limit["type"] == "PersistentVolumeClaim" and "storage" not in bounded:
        detail = "either minimum or maximum storage value is required, but neither was provided"
        yield FieldError.required(f"{path}.limits", detail)
    for field in (*_RISING, "maxLimitRequestRatio"):
        for name in limit.get(field, ()):
            known = (
                _COMPUTE if limit["type"] in ("Container", "Pod") else (*_QUOTA_NAMES, "storage")
            )
            if qualified_name(name) or not ("/" in name or name in known or "hugepages-" in name):
                detail = "must be a standard resource type or fully qualified"
                yield FieldError.invalid(f"{path}.{field}[{name}]", name, detail)
    for low, high in combinations(_RISING, 2):
        for name, amount in limit.get(low, {}).items():
            bound = limit.get(high, {}).get(name, amount)
            if parse_quantity(amount) > parse_quantity(bound):
                detail = f"{low} value {amount} is greater than {high} value {bound}"
                yield FieldError.invalid(f"{path}.{low}[{name}]", amount, detail)
    yield from _check_ratios(limit, f"{path}.maxLimitRequestRatio")


def _check_ratios(limit: Json, path: str) -> Errors:
    for name, ratio in limit.get("maxLimitRequestRatio", {}).items():
        least, most = (parse_quantity(limit.get(end, {}).get(name, 0)) for end in ("min", "max"))
        if parse_quantity(ratio) < 1:
            yield FieldError.invalid(f"{path}[{name}]", ratio, f"ratio {ratio} is less than 1")
        elif least and most and parse_quantity(ratio) > most / least:
            detail = f"ratio {ratio} is greater than max/min = {float(most / least):f}"
            yield FieldError.invalid(f"{path}[{name}]", ratio, detail)


RULES: Rules = {
    "LimitRangeItem": [spelt(_limit_type, "type"), _check_limit],
    "LimitRangeSpec": [distinct("limits", "type")],
    "ResourceQuotaSpec": [_check_quota],
}
