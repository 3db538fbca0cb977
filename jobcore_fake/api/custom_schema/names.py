"""The checks on a CRD's group and names."""

import re

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.fields import entries
from jobcore.validation.names import NameFormat, Problems, dns_subdomain, invalid
from jobcore_fake.api.validation.fields import check_grammar

APPROVAL = "api-approved.kubernetes.io"
APPROVAL_RULES = "https://github.com/kubernetes/enhancements/pull/1111"

_dns_1035_label = NameFormat(
    "[a-z]([-a-z0-9]*[a-z0-9])?",
    63,
    "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an "
    "alphabetic character, and end with an alphanumeric character",
    "my-name",
    "abc-123",
).problems


def resource_name(text: str) -> Problems:
    """A plural, a singular, a short name, a category or a version."""
    problems = _dns_1035_label(text)
    return (",".join(problems),) if problems else ()


def kind_name(text: str) -> Problems:
    problems = resource_name(text.lower())
    return tuple(f"may have mixed case, but should otherwise match: {each}" for each in problems)


def check_names(names: Json, path: str) -> Errors:
    for field in ("plural", "singular"):
        yield from check_grammar(names, field, path, resource_name)
    for field in ("kind", "listKind"):
        yield from check_grammar(names, field, path, kind_name)
    for field in ("shortNames", "categories"):
        for name, at in entries(names, field, path):
            yield from invalid(at, name, resource_name(name))
    if names.get("kind") and names["kind"] == names.get("listKind"):
        detail = "kind and listKind may not be the same"
        yield FieldError.invalid(f"{path}.listKind", names["kind"], detail)


def check_group(group: str) -> Errors:
    if not group:
        yield FieldError.required("spec.group")
    elif problems := dns_subdomain(group):
        yield FieldError.invalid("spec.group", group, ",".join(problems))
    elif "." not in group:
        yield FieldError.invalid("spec.group", group, "should be a domain with at least one dot")


def is_protected(group: str) -> bool:
    """Whether a group is the Kubernetes project's own."""
    return f".{group}".endswith((".k8s.io", ".kubernetes.io"))


def approval_of(definition: Json) -> str:
    annotation: str = definition["metadata"].get("annotations", {}).get(APPROVAL, "")
    return annotation


def check_approval(definition: Json) -> Errors:
    if not is_protected(definition["spec"].get("group", "")):
        return
    path, approval = f"metadata.annotations[{APPROVAL}]", approval_of(definition)
    rule = f'protected groups must have approval annotation "{APPROVAL}"'
    if not approval:
        yield FieldError.required(path, f"{rule}, see {APPROVAL_RULES}")
    elif not re.match(r"unapproved|[A-Za-z][-+.\w]*://[^/?\s]", approval):
        detail = f'{rule} with either a URL or a reason starting with "unapproved"'
        yield FieldError.invalid(path, approval, f"{detail}, see {APPROVAL_RULES}")
