"""Where and when a pod may run: selectors, affinity, tolerations, spread, gates and priority."""

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_present, entries
from jobcore.validation.labels import check_labels, check_selector
from jobcore.validation.names import dns_label, dns_subdomain, invalid, label_value, qualified_name
from jobcore_fake.api.validation.fields import (
    check_choice,
    check_grammar,
    check_option,
    check_text,
    check_unique,
    given,
)

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def check_scheduling(spec: Json, path: str) -> Errors:
    yield from check_labels(spec.get("nodeSelector", {}), f"{path}.nodeSelector")
    yield from check_grammar(spec, "nodeName", path, dns_subdomain)
    yield from check_grammar(spec, "priorityClassName", path, dns_subdomain)
    if spec.get("preemptionPolicy") == "":
        yield FieldError.required(f"{path}.preemptionPolicy")
    yield from check_choice(spec, "preemptionPolicy", path, ("PreemptLowerPriority", "Never"))
    affinity = spec.get("affinity", {})
    yield from _check_node_affinity(
        affinity.get("nodeAffinity", {}), f"{path}.affinity.nodeAffinity"
    )
    for field in given(affinity, ("podAffinity", "podAntiAffinity")):
        yield from _check_pod_affinity(affinity[field], f"{path}.affinity.{field}")
    for toleration, at in entries(spec, "tolerations", path):
        yield from check_toleration(toleration, at)
    yield from _check_spread(spec, path)
    gates: set[str] = set()
    for gate, at in entries(spec, "schedulingGates", path):
        name = gate.get("name", "")
        yield from invalid(at, name, qualified_name(name))
        yield from check_unique(name, gates, at)


def check_toleration(toleration: Json, path: str) -> Errors:
    yield from check_grammar(toleration, "key", path, qualified_name)
    operator, value = toleration.get("operator", ""), toleration.get("value", "")
    if not toleration.get("key") and operator != "Exists":
        detail = (
            'operator must be Exists when `key` is empty, which means "match all values and all '
            'keys"'
        )
        yield FieldError.invalid(f"{path}.operator", operator, detail)
    if "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
        detail = "effect must be 'NoExecute' when `tolerationSeconds` is set"
        yield FieldError.invalid(f"{path}.effect", toleration.get("effect", ""), detail)
    if operator in ("", "Equal"):
        yield from invalid(f"{path}.operator", value, label_value(value))
    elif operator == "Exists" and value:
        detail = "value must be empty when `operator` is 'Exists'"
        yield FieldError.invalid(f"{path}.operator", value, detail)
    yield from check_choice(toleration, "operator", path, ("Equal", "Exists"))
    yield from check_choice(toleration, "effect", path, _EFFECTS)


def _check_weight(term: Json, path: str) -> Errors:
    if not 1 <= (weight := term.get("weight", 0)) <= 100:
        yield FieldError.invalid(f"{path}.weight", weight, "must be in the range 1-100")


def _check_node_affinity(affinity: Json, path: str) -> Errors:
    if _REQUIRED in affinity:
        selector, selector_path = affinity[_REQUIRED], f"{path}.{_REQUIRED}"
        detail = "must have at least one node selector term"
        yield from check_present(selector, "nodeSelectorTerms", selector_path, detail)
        for term, at in entries(selector, "nodeSelectorTerms", selector_path):
            yield from check_node_term(term, at, required=True)
    for term, at in entries(affinity, _PREFERRED, path):
        yield from _check_weight(term, at)
        yield from check_node_term(term.get("preference", {}), f"{at}.preference", required=False)


def check_node_term(term: Json, path: str, *, required: bool) -> Errors:
    for requirement, at in entries(term, "matchExpressions", path):
        yield from _check_node_operator(requirement, at)
        yield from check_text(requirement, "key", at, qualified_name)
        if required:
            for value, value_path in entries(requirement, "values", at):
                yield from invalid(value_path, value, label_value(value))
    for requirement, at in entries(term, "matchFields", path):
        operator, key = requirement.get("operator", ""), requirement.get("key", "")
        if operator not in ("In", "NotIn"):
            yield FieldError.invalid(f"{at}.operator", operator, "not a valid selector operator")
        elif len(requirement.get("values", ())) != 1:
            detail = "must be only one value when `operator` is 'In' or 'NotIn' for node field"
            yield FieldError.required(f"{at}.values", f"{detail} selector")
        if key != "metadata.name":
            yield FieldError.invalid(f"{at}.key", key, "not a valid field selector key")
            continue
        for value, value_path in entries(requirement, "values", at):
            yield from invalid(value_path, value, dns_subdomain(value))


def _check_node_operator(requirement: Json, path: str) -> Errors:
    count = len(requirement.get("values", ()))
    match operator := requirement.get("operator", ""):
        case "In" | "NotIn" if count == 0:
            detail = "must be specified when `operator` is 'In' or 'NotIn'"
            yield FieldError.required(f"{path}.values", detail)
        case "Exists" | "DoesNotExist" if count > 0:
            detail = "may not be specified when `operator` is 'Exists' or 'DoesNotExist'"
            yield FieldError.forbidden(f"{path}.values", detail)
        case "Gt" | "Lt" if count != 1:
            detail = "must be specified single value when `operator` is 'Lt' or 'Gt'"
            yield FieldError.required(f"{path}.values", detail)
    if operator not in ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"):
        yield FieldError.invalid(f"{path}.operator", operator, "not a valid selector operator")


def _check_pod_affinity(affinity: Json, path: str) -> Errors:
    for term, at in entries(affinity, _REQUIRED, path):
        yield from _check_pod_term(term, at)
    for term, at in entries(affinity, _PREFERRED, path):
        yield from _check_weight(term, at)
        yield from _check_pod_term(term.get("podAffinityTerm", {}), f"{at}.podAffinityTerm")


def _check_pod_term(term: Json, path: str) -> Errors:
    for field in given(term, ("labelSelector", "namespaceSelector")):
        yield from check_selector(term[field], f"{path}.{field}")
    for name in term.get("namespaces", ()):
        yield from invalid(f"{path}.namespace", name, dns_label(name))
    for field in ("matchLabelKeys", "mismatchLabelKeys"):
        yield from _check_label_keys(term, field, path)
    yield from _check_keys_not_selected(term, path)
    for key, at in entries(term, "matchLabelKeys", path):
        if key in term.get("mismatchLabelKeys", ()):
            yield FieldError.invalid(at, key, "exists in both matchLabelKeys and mismatchLabelKeys")
    yield from check_present(term, "topologyKey", path, "can not be empty")
    yield from check_text(term, "topologyKey", path, qualified_name)


def _check_label_keys(owner: Json, field: str, path: str) -> Errors:
    if owner.get(field) and "labelSelector" not in owner:
        detail = "must not be specified when labelSelector is not set"
        yield FieldError.forbidden(f"{path}.{field}", detail)
        return
    for key, at in entries(owner, field, path):
        yield from invalid(at, key, qualified_name(key))


def _check_keys_not_selected(owner: Json, path: str) -> Errors:
    """A key may be in the selector only once, since the server itself adds an expression for it."""
    positions = {key: position for position, key in enumerate(owner.get("matchLabelKeys", ()))}
    selector = owner.get("labelSelector", {})
    selected = set(selector.get("matchLabels", ()))
    for requirement in selector.get("matchExpressions", ()):
        if (key := requirement.get("key", "")) in positions and key in selected:
            detail = "exists in both matchLabelKeys and labelSelector"
            yield FieldError.invalid(f"{path}[{positions[key]}]", key, detail)
        selected.add(key)


def _check_spread(spec: Json, path: str) -> Errors:
    constraints = list(entries(spec, "topologySpreadConstraints", path))
    last_with = {_spread_identity(constraint): at for constraint, at in constraints}
    for constraint, at in constraints:
        key, action = identity = _spread_identity(constraint)
        if (skew := constraint.get("maxSkew", 0)) <= 0:
            yield FieldError.invalid(f"{at}.maxSkew", skew, "must be greater than zero")
        yield from check_present(constraint, "topologyKey", at, "can not be empty")
        if action not in (actions := ("DoNotSchedule", "ScheduleAnyway")):
            yield FieldError.unsupported(f"{at}.whenUnsatisfiable", action, actions)
        if last_with[identity] != at:
            pair = f"{at}.{{topologyKey, whenUnsatisfiable}}"
            yield FieldError(pair, "Duplicate", value=f"{{{key}, {action}}}")
        if (domains := constraint.get("minDomains")) is not None:
            if domains <= 0:
                yield FieldError.invalid(f"{at}.minDomains", domains, "must be greater than zero")
            if action != "DoNotSchedule":
                detail = "can only use minDomains if whenUnsatisfiable=DoNotSchedule"
                yield FieldError.invalid(f"{at}.minDomains", domains, detail)
        for field in ("nodeAffinityPolicy", "nodeTaintsPolicy"):
            yield from check_option(constraint, field, at, ("Honor", "Ignore"))
        yield from _check_label_keys(constraint, "matchLabelKeys", at)
        yield from _check_keys_not_selected(constraint, at)
        yield from check_selector(constraint.get("labelSelector", {}), f"{at}.labelSelector")


def _spread_identity(constraint: Json) -> tuple[str, str]:
    return constraint.get("topologyKey", ""), constraint.get("whenUnsatisfiable", "")
