"""What extends the API server: webhooks, admission policies and APIServices."""

import re

from jobcore import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_present
from jobcore.validation.names import Problems, dns_subdomain
from jobcore_fake.api.kinds.rules.common import (
    Rule,
    Rules,
    among,
    between,
    distinct,
    dns_1035_label,
    needed,
    no_repeats,
    one_of,
    port,
    spelt,
)


def _webhook_name(text: str) -> Problems:
    if text.count(".") < 2:
        return ("should be a domain with at least three segments separated by dots",)
    return dns_subdomain(text)


def _url(text: str) -> Problems:
    if re.fullmatch(r"https://[^/?#@\s]+[^?#]*", text):
        return ()
    return ("must be of the form https://host[/path], with no user, query or fragment",)


def _service_path(text: str) -> Problems:
    if text and not text.startswith("/"):
        return ("must start with a '/'",)
    steps = text[1:].removesuffix("/")
    return tuple(problem for step in steps.split("/") if steps for problem in dns_subdomain(step))


def _check_review_versions(webhook: Json, path: str) -> Errors:
    versions = webhook.get("admissionReviewVersions")
    if versions and not {"v1", "v1beta1"}.intersection(versions):
        detail = "must include at least one of v1, v1beta1"
        yield FieldError.invalid(f"{path}.admissionReviewVersions", versions, detail)


def _check_wildcards(rule: Json, path: str) -> Errors:
    for field in ("apiGroups", "apiVersions", "operations"):
        if "*" in (listed := rule.get(field, ())) and len(listed) > 1:
            detail = f"if '*' is present, must not specify other {field}"
            yield FieldError.invalid(f"{path}.{field}", listed, detail)


def _not_empty(text: str) -> Problems:
    return () if text else ("must not be empty",)


def _check_policy(spec: Json, path: str) -> Errors:
    constraints = spec.get("matchConstraints", {})
    yield from check_present(constraints, "resourceRules", f"{path}.matchConstraints")
    if "auditAnnotations" not in spec:
        detail = "validations or auditAnnotations must contain at least one item"
        yield from check_present(spec, "validations", path, detail)


def _check_api_service(service: Json, _: str) -> Errors:
    spec, name = service["spec"], service["metadata"].get("name", "")
    if name != (expected := f"{spec.get('version', '')}.{spec.get('group', '')}"):
        yield FieldError.invalid(
            "metadata.name", name, f'must be `spec.version+"."+spec.group`: "{expected}"'
        )


_WEBHOOK: list[Rule] = [
    spelt(_webhook_name, "name"),
    among("sideEffects", "None", "NoneOnDryRun"),
    among("reinvocationPolicy", "IfNeeded", "Never"),
    between("timeoutSeconds", 1, 30),
    spelt(dns_1035_label, "admissionReviewVersions"),
    _check_review_versions,
    no_repeats("admissionReviewVersions"),
]
_RULE: list[Rule] = [
    needed("apiGroups", "apiVersions", "operations", "resources"),
    spelt(_not_empty, "apiVersions", "resources"),
    among("scope", "*", "Cluster", "Namespaced"),
    _check_wildcards,
]
RULES: Rules = {
    "APIService": [_check_api_service],
    "APIServiceSpec": [
        between("groupPriorityMinimum", 1, 20_000),
        between("versionPriority", 1, 1000),
    ],
    "MutatingWebhook": _WEBHOOK,
    "MutatingWebhookConfiguration": [distinct("webhooks", "name")],
    "NamedRuleWithOperations": _RULE,
    "RuleWithOperations": _RULE,
    "ValidatingAdmissionPolicyBindingSpec": [
        needed("policyName", "validationActions"),
        no_repeats("validationActions"),
        spelt(dns_subdomain, "policyName"),
    ],
    "ValidatingAdmissionPolicySpec": [_check_policy],
    "ValidatingWebhook": _WEBHOOK,
    "ValidatingWebhookConfiguration": [distinct("webhooks", "name")],
    "admissionregistration.v1.ServiceReference": [
        spelt(port, "port"),
        spelt(_service_path, "path"),
    ],
    "admissionregistration.v1.WebhookClientConfig": [one_of("url", "service"), spelt(_url, "url")],
}
