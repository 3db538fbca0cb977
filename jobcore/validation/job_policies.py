"""Checks on a Job's podFailurePolicy and successPolicy, and on the text of index sets."""

import re

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_not_negative, entries
from jobcore.validation.names import invalid, qualified_name

_MOST_RULES = 20
_MOST_EXIT_CODES = 255
_INDEXES_BYTES = 64 * 1024
_NUMBER = re.compile(r"\+?[0-9]{1,18}")


def count_indexes(text: str, completions: int) -> int:
    """How many indexes "1,3-5" names. Raises ValueError, in the API server's words."""
    total, previous = 0, -1
    for interval in text.split(",") if text else ():
        ends = interval.split("-")
        if len(ends) > 2:
            raise ValueError(
                f'the fragment "{interval}" violates the requirement that an index interval can '
                "have at most two parts separated by '-'"
            )
        for end in ends:
            if not _NUMBER.fullmatch(end):
                raise ValueError(f'cannot convert string to integer for index: "{end}"')
            if int(end) >= completions:
                raise ValueError(f'too large index: "{end}"')
            if int(end) <= previous:
                raise ValueError(f"non-increasing order, previous: {previous}, current: {int(end)}")
            previous = int(end)
        total += previous - int(ends[0]) + 1
    return total


def check_failure_policy(spec: Json) -> Errors:
    path = "spec.podFailurePolicy"
    rules = spec["podFailurePolicy"].get("rules") or ()
    if len(rules) > _MOST_RULES:
        yield FieldError.too_many(f"{path}.rules", len(rules), _MOST_RULES)
    pod = (spec.get("template") or {}).get("spec") or {}
    containers = {
        container.get("name")
        for field in ("containers", "initContainers")
        for container in pod.get(field) or ()
    }
    for rule, at in entries(spec["podFailurePolicy"], "rules", path):
        if rule.get("action") == "FailIndex" and spec.get("backoffLimitPerIndex") is None:
            detail = "requires the backoffLimitPerIndex to be set"
            yield FieldError.invalid(f"{at}.action", "FailIndex", detail)
        yield from _check_one_of(rule, "action", at, "Count", "FailIndex", "FailJob", "Ignore")
        on_codes, on_conditions = rule.get("onExitCodes"), rule.get("onPodConditions")
        if on_codes is not None:
            yield from _check_exit_codes(on_codes, containers, f"{at}.onExitCodes")
        yield from _check_conditions(rule, at)
        if on_codes is not None and on_conditions:
            detail = "specifying both OnExitCodes and OnPodConditions is not supported"
            yield FieldError(at, "Invalid", detail)
        if on_codes is None and not on_conditions:
            detail = "specifying one of OnExitCodes and OnPodConditions is required"
            yield FieldError(at, "Invalid", detail)


def _check_one_of(owner: Json, field: str, path: str, *choices: str) -> Errors:
    if not owner.get(field):
        quoted = " ".join(f'"{choice}"' for choice in choices)
        yield FieldError.required(f"{path}.{field}", f"valid values: [{quoted}]")
    elif owner[field] not in choices:
        yield FieldError.unsupported(f"{path}.{field}", owner[field], choices)


def _check_exit_codes(matcher: Json, containers: set[str], path: str) -> Errors:
    yield from _check_one_of(matcher, "operator", path, "In", "NotIn")
    name = matcher.get("containerName")
    if name is not None and name not in containers:
        detail = "must be one of the container or initContainer names in the pod template"
        yield FieldError.invalid(f"{path}.containerName", name, detail)
    codes, path = matcher.get("values"), f"{path}.values"
    if not codes:
        yield FieldError.invalid(path, None, "at least one value is required")
        return
    if len(codes) > _MOST_EXIT_CODES:
        yield FieldError.too_many(path, len(codes), _MOST_EXIT_CODES)
    seen = set()
    for position, code in enumerate(codes):
        if code == 0 and matcher.get("operator") == "In":
            yield FieldError.invalid(f"{path}[{position}]", 0, "must not be 0 for the In operator")
        if code in seen:
            yield FieldError(f"{path}[{position}]", "Duplicate", value=code)
        seen.add(code)
    if codes != sorted(codes):
        yield FieldError.invalid(path, codes, "must be ordered")


def _check_conditions(rule: Json, path: str) -> Errors:
    count = len(rule.get("onPodConditions") or ())
    if count > _MOST_RULES:
        yield FieldError.too_many(f"{path}.onPodConditions", count, _MOST_RULES)
    for pattern, at in entries(rule, "onPodConditions", path):
        kind = pattern.get("type") or ""
        yield from invalid(f"{at}.type", kind, qualified_name(kind))
        yield from _check_one_of(pattern, "status", at, "False", "True", "Unknown")


def check_success_policy(spec: Json) -> Errors:
    path = "spec.successPolicy"
    rules = spec["successPolicy"].get("rules") or ()
    if not rules:
        detail = "at least one rules must be specified when the successPolicy is specified"
        yield FieldError.required(f"{path}.rules", detail)
    if len(rules) > _MOST_RULES:
        yield FieldError.too_many(f"{path}.rules", len(rules), _MOST_RULES)
    for rule, at in entries(spec["successPolicy"], "rules", path):
        yield from _check_success_rule(rule, spec.get("completions") or 0, at)


def _check_success_rule(rule: Json, completions: int, path: str) -> Errors:
    indexes, count = rule.get("succeededIndexes"), rule.get("succeededCount")
    if indexes is None and count is None:
        detail = "at least one of succeededCount or succeededIndexes must be specified"
        yield FieldError.required(path, detail)
    listed = 0
    if indexes is not None:
        if len(indexes) > _INDEXES_BYTES:
            yield FieldError.too_long(f"{path}.succeededIndexes", _INDEXES_BYTES)
        try:
            listed = count_indexes(indexes, completions)
        except ValueError as error:
            detail = f"error parsing succeededIndexes: {error}"
            yield FieldError.invalid(f"{path}.succeededIndexes", indexes, detail)
    if count is None:
        return
    yield from check_not_negative(rule, "succeededCount", path)
    path += ".succeededCount"
    if count > completions:
        detail = (
            f"must be less than or equal to {completions} (the number of specified completions)"
        )
        yield FieldError.invalid(path, count, detail)
    if indexes is not None and count > listed:
        detail = (
            f"must be less than or equal to {listed} (the number of indexes in the specified "
            "succeededIndexes field)"
        )
        yield FieldError.invalid(path, count, detail)
