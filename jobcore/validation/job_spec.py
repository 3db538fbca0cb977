"""The checks on a Job's spec as a whole."""

import re
from collections.abc import Iterable

from jobcore.model.keys import JOB_NAME
from jobcore.model.selector import Selector
from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_not_negative, check_present, entries
from jobcore.validation.job_defaults import default_job_spec
from jobcore.validation.job_policies import check_failure_policy, check_success_policy
from jobcore.validation.labels import check_labels, check_selector
from jobcore.validation.names import dns_label, dns_subdomain, invalid, label_value
from jobcore.validation.schema import JOB_TYPES, check_types, decoded

_COUNTS = (
    "parallelism",
    "completions",
    "activeDeadlineSeconds",
    "backoffLimit",
    "ttlSecondsAfterFinished",
    "backoffLimitPerIndex",
    "maxFailedIndexes",
)
_MOST_INDEXES = 100_000
_MOST_INDEXES_OF_HUGE_JOB = 10_000
_URL_PATH = r"[A-Za-z0-9/\-._~%!$&'()*+,;=:]+"


def validate_job_spec(spec: object, name: str) -> list[FieldError]:
    """What is wrong with a Job of this name and spec. Takes any JSON, and never raises.

    If any field has the wrong type, only such errors are given. Unknown fields pass.
    """
    shape = JOB_TYPES.shape("JobSpec")
    known = None if spec is None else decoded(shape, spec)
    if errors := list(check_types(known, shape, "spec")):
        return errors
    return check_job_spec(default_job_spec(known or {}), name)


def check_job_spec(
    spec: Json, name: str, *, pod_errors: Iterable[FieldError] = ()
) -> list[FieldError]:
    """For a spec that has the right types and its defaults.

    A caller that also judges the pod passes `pod_errors`, to get them in the API server's order.
    """
    template = spec.get("template", {})
    pod, labels = template.get("spec", {}), template.get("metadata", {}).get("labels", {})
    errors = (
        *_check_job_fields(spec),
        *check_labels(labels, "spec.template.labels"),
        *pod_errors,
        *_check_container_names(pod),
        *_check_restart_policy(pod, has_failure_policy="podFailurePolicy" in spec),
        *_check_selection(spec, labels),
        *_check_name(spec, name, labels),
    )
    return list(dict.fromkeys(errors))


def _check_job_fields(spec: Json) -> Errors:
    for field in _COUNTS:
        yield from check_not_negative(spec, field, "spec")
    if "maxFailedIndexes" in spec and "backoffLimitPerIndex" not in spec:
        yield FieldError.required("spec.backoffLimitPerIndex", "when maxFailedIndexes is specified")
    if "managedBy" in spec:
        yield from check_managed_by(spec["managedBy"])
    indexed = spec["completionMode"] == "Indexed"
    yield from _check_indexed(spec) if indexed else _check_not_indexed(spec)
    if "podFailurePolicy" in spec:
        yield from check_failure_policy(spec)
    if "successPolicy" in spec and indexed:
        yield from check_success_policy(spec)
    elif "successPolicy" in spec:
        detail = "requires indexed completion mode"
        yield FieldError.invalid("spec.successPolicy", spec["successPolicy"], detail)
    allowed = ["Failed"] if "podFailurePolicy" in spec else ["Failed", "TerminatingOrFailed"]
    if (replacement := spec["podReplacementPolicy"]) not in allowed:
        yield FieldError.unsupported("spec.podReplacementPolicy", replacement, allowed)


def check_managed_by(manager: str) -> Errors:
    path = "spec.managedBy"
    domain, _, rest = manager.partition("/")
    if not manager:
        yield FieldError.required(path)
    elif not (domain and rest):
        detail = 'must be a domain-prefixed path (such as "acme.io/foo")'
        yield FieldError.invalid(path, manager, detail)
    else:
        yield from invalid(path, domain, dns_subdomain(domain))
        if not re.fullmatch(_URL_PATH, rest):
            detail = f"Invalid path (regex used for validation is '{_URL_PATH}')"
            yield FieldError.invalid(path, rest, detail)
    if len(manager) > 63:
        yield FieldError.too_long(path, 63)


def _check_not_indexed(spec: Json) -> Errors:
    if (mode := spec["completionMode"]) != "NonIndexed":
        yield FieldError.unsupported("spec.completionMode", mode, ("NonIndexed", "Indexed"))
        return
    for field in ("backoffLimitPerIndex", "maxFailedIndexes"):
        if field in spec:
            yield FieldError.invalid(
                f"spec.{field}", spec[field], "requires indexed completion mode"
            )


def _check_indexed(spec: Json) -> Errors:
    def at_most(field: str, limit: int, when: str) -> Errors:
        if spec.get(field, 0) > limit:
            detail = f"must be less than or equal to {limit}{when}"
            yield FieldError.invalid(f"spec.{field}", spec[field], detail)

    completions = spec.get("completions")
    if completions is None:
        yield FieldError.required("spec.completions", "when completion mode is Indexed")
    yield from at_most("parallelism", _MOST_INDEXES, " when completion mode is Indexed")
    if completions is not None and spec.get("maxFailedIndexes", completions) > completions:
        detail = "must be less than or equal to completions"
        yield FieldError.invalid("spec.maxFailedIndexes", spec["maxFailedIndexes"], detail)
    yield from at_most("maxFailedIndexes", _MOST_INDEXES, "")
    if (completions or 0) > _MOST_INDEXES and "backoffLimitPerIndex" in spec:
        if "maxFailedIndexes" not in spec:
            detail = f"must be specified when completions is above {_MOST_INDEXES}"
            yield FieldError.required("spec.maxFailedIndexes", detail)
        when = f" when completions are above {_MOST_INDEXES} and used with backoff limit per index"
        yield from at_most("parallelism", _MOST_INDEXES_OF_HUGE_JOB, when)
        yield from at_most("maxFailedIndexes", _MOST_INDEXES_OF_HUGE_JOB, when)


def _check_container_names(pod: Json) -> Errors:
    """The rules look containers up by name, even while the API server refuses the template."""
    path = "spec.template.spec"
    yield from check_present(pod, "containers", path)
    for field in ("containers", "initContainers"):
        for container, at in entries(pod, field, path):
            yield from check_present(container, "name", at)


def _check_restart_policy(pod: Json, *, has_failure_policy: bool) -> Errors:
    path, policy = "spec.template.spec.restartPolicy", pod.get("restartPolicy") or "Always"
    if policy == "Always":
        yield FieldError.required(path, 'valid values: "OnFailure", "Never"')
    elif policy not in ("OnFailure", "Never"):
        yield FieldError.unsupported(path, policy, ("OnFailure", "Never"))
    elif has_failure_policy and policy != "Never":
        detail = 'only "Never" is supported when podFailurePolicy is specified'
        yield FieldError.invalid(path, policy, detail)


def _check_selection(spec: Json, labels: Json) -> Errors:
    mismatch = FieldError.invalid(
        "spec.template.metadata.labels",
        dict(sorted(labels.items())) or None,
        "`selector` does not match template `labels`",
    )
    if "selector" in spec:
        errors = list(check_selector(spec["selector"], "spec.selector"))
        yield from errors
        if not errors and not Selector.from_json(spec["selector"]).matches(labels):
            yield mismatch
    elif spec["manualSelector"]:
        yield FieldError.required("spec.selector")
        yield mismatch


def _check_name(spec: Json, name: str, labels: Json) -> Errors:
    # The name becomes a label value. If the template has that label, `check_labels` covered it.
    if not spec["manualSelector"] and labels.get(JOB_NAME) != name:
        yield from invalid("metadata.name", name, label_value(name))
    if spec["completionMode"] == "Indexed" and spec.get("completions", 0) > 0:
        hostname = f"{name}-{spec['completions'] - 1}"
        if dns_label(hostname):
            detail = f"will not able to create pod with invalid DNS label: {hostname}"
            yield FieldError.invalid("metadata.name", name, detail)
