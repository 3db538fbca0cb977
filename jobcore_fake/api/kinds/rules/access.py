"""Roles and their bindings, which nothing enforces, and requests for certificates."""

from base64 import b64decode

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.fields import check_present, entries
from jobcore.validation.names import Problems, dns_subdomain
from jobcore_fake.api.kinds.kind import path_segment
from jobcore_fake.api.kinds.rules.common import Rules, among, between, needed, no_repeats, spelt
from jobcore_fake.api.server_defaults import RBAC
from jobcore_fake.api.validation.fields import LARGEST_INT32, check_grammar

_GROUP_OF_SUBJECT = {"ServiceAccount": "", "User": RBAC, "Group": RBAC}


def _check_rule(rule: Json, path: str) -> Errors:
    yield from check_present(rule, "verbs", path, "verbs must contain at least one value")
    if "nonResourceURLs" not in rule:
        for field, what in (("apiGroups", "api group"), ("resources", "resource")):
            detail = f"resource rules must supply at least one {what}"
            yield from check_present(rule, field, path, detail)
    elif rule.keys() & {"apiGroups", "resources", "resourceNames"}:
        detail = "rules cannot apply to both regular resources and non-resource URLs"
        yield FieldError.invalid(f"{path}.nonResourceURLs", rule["nonResourceURLs"], detail)


def _check_role(role: Json, path: str) -> Errors:
    for rule, at in entries(role, "rules", path):
        if urls := rule.get("nonResourceURLs"):
            detail = "namespaced rules cannot apply to non-resource URLs"
            yield FieldError.invalid(f"{at}.nonResourceURLs", urls, detail)


def _check_cluster_binding(binding: Json, path: str) -> Errors:
    yield from among("kind", "ClusterRole")(binding["roleRef"], "roleRef")
    for subject, at in entries(binding, "subjects", path):
        if subject["kind"] == "ServiceAccount":
            yield from check_present(subject, "namespace", at)


def _check_subject(subject: Json, path: str) -> Errors:
    kind, group = subject["kind"], subject.get("apiGroup", "")
    if kind not in _GROUP_OF_SUBJECT:
        yield FieldError.unsupported(f"{path}.kind", kind, _GROUP_OF_SUBJECT)
    elif group != _GROUP_OF_SUBJECT[kind]:
        yield FieldError.unsupported(f"{path}.apiGroup", group, [_GROUP_OF_SUBJECT[kind]])
    if kind == "ServiceAccount":
        yield from check_grammar(subject, "name", path, dns_subdomain)


def _signer_name(text: str) -> Problems:
    domain, _, path = text.partition("/")
    if "." in domain and not dns_subdomain(domain) and not dns_subdomain(path):
        return ()
    return ("must be a fully qualified domain and path of the form 'example.com/signer-name'",)


def _request(text: str) -> Problems:
    is_request = b"-----BEGIN CERTIFICATE REQUEST-----" in b64decode(text)
    return () if is_request else ("PEM block type must be CERTIFICATE REQUEST",)


RULES: Rules = {
    "AggregationRule": [needed("clusterRoleSelectors")],
    "CertificateSigningRequestSpec": [
        needed("usages"),
        no_repeats("usages"),
        spelt(_request, "request"),
        spelt(_signer_name, "signerName"),
        between("expirationSeconds", 600, LARGEST_INT32),
    ],
    "ClusterRoleBinding": [_check_cluster_binding],
    "PolicyRule": [_check_rule],
    "Role": [_check_role],
    "RoleRef": [
        among("apiGroup", RBAC),
        among("kind", "Role", "ClusterRole"),
        spelt(path_segment, "name"),
    ],
    "rbac.v1.Subject": [_check_subject],
}
