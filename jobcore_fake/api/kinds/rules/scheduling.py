"""Nodes, PriorityClasses and RuntimeClasses."""

from jobcore import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import entries
from jobcore.validation.names import dns_label, label_value, qualified_name
from jobcore_fake.api.kinds.rules.common import (
    Rules,
    amounts,
    cidr,
    distinct,
    labels,
    needed,
    no_repeats,
    spelt,
)
from jobcore_fake.api.validation.pod.scheduling import check_node_term, check_toleration

SYSTEM_PRIORITIES = {
    "system-cluster-critical": 2_000_000_000,
    "system-node-critical": 2_000_001_000,
}
_HIGHEST_PRIORITY = 1_000_000_000


def _check_priority(priority: Json, _: str) -> Errors:
    name, value = priority["metadata"].get("name", ""), priority["value"]
    if not name.startswith("system-"):
        if value > _HIGHEST_PRIORITY:
            detail = f"maximum allowed value of a user defined priority is {_HIGHEST_PRIORITY}"
            yield FieldError.forbidden("value", detail)
    elif SYSTEM_PRIORITIES.get(name) != value or priority.get("globalDefault"):
        detail = "priority class names with 'system-' prefix are reserved for system use only"
        yield FieldError.forbidden("metadata.name", detail)


def _check_terms(selector: Json, path: str) -> Errors:
    for term, at in entries(selector, "nodeSelectorTerms", path):
        yield from check_node_term(term, at, required=True)


RULES: Rules = {
    "NodeSelector": [needed("nodeSelectorTerms"), _check_terms],
    "NodeSpec": [spelt(cidr, "podCIDRs"), distinct("taints", "key", "effect")],
    "Overhead": [amounts("podFixed")],
    "PriorityClass": [_check_priority],
    "RuntimeClass": [spelt(dns_label, "handler")],
    "Scheduling": [labels("nodeSelector"), no_repeats("tolerations")],
    "Taint": [spelt(qualified_name, "key"), spelt(label_value, "value")],
    "Toleration": [check_toleration],
}
