"""The checks on the rules that a CRD declares."""

import json

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.fields import entries
from jobcore_fake.api.custom_schema.cel.source import has_library, uses_old_self
from jobcore_fake.api.custom_schema.field_paths import resolve
from jobcore_fake.api.custom_schema.nodes import RULES
from jobcore_fake.api.validation.fields import check_option

_REASONS = tuple(f"FieldValue{each}" for each in ("Duplicate", "Forbidden", "Invalid", "Required"))


def check_declarations(schema: Json, path: str) -> Errors:
    for rule, at in entries(schema, RULES, path):
        source, message = rule["rule"].strip(), rule.get("message", "")
        if not source:
            yield FieldError.required(f"{at}.rule", "rule is not specified")
        elif message.isspace():
            yield FieldError.invalid(f"{at}.message", message, "must be non-empty if specified")
        elif "\n" in message.strip():
            yield FieldError.invalid(f"{at}.message", message, "must not contain line breaks")
        elif "\n" in source and not message:
            detail = "message must be specified if rule contains line breaks"
            yield FieldError.required(f"{at}.message", detail)
        if rule.get("messageExpression", "").isspace():
            detail = "messageExpression must be non-empty if specified"
            yield FieldError.required(f"{at}.messageExpression", detail)
        yield from check_option(rule, "reason", at, _REASONS)
        try:
            resolve(rule.get("fieldPath", ""), schema)
        except ValueError:
            yield FieldError.invalid(f"{at}.fieldPath", rule["fieldPath"], "must be a valid path")


def check_compiles(schema: Json, path: str, is_resource: bool, unkeyed_list: str) -> Errors:
    """Without the library the CRD passes, and each write that meets one of its rules is refused."""
    problems = {}
    if has_library():
        from jobcore_fake.api.custom_schema.cel.compiler import compile_rules

        problems = compile_rules(json.dumps(schema, default=str), is_resource)
    for position, (rule, at) in enumerate(entries(schema, RULES, path)):
        for field in ("rule", "messageExpression"):
            if problem := problems.get((position, field)):
                yield FieldError.invalid(f"{at}.{field}", rule, problem)
        if (position, "rule") in problems or not uses_old_self(rule["rule"]):
            if "optionalOldSelf" in rule:
                detail = "may not be set if oldSelf is not used in rule"
                yield FieldError.invalid(f"{at}.optionalOldSelf", rule["optionalOldSelf"], detail)
        elif unkeyed_list:
            detail = "oldSelf cannot be used on the uncorrelatable portion of the schema within"
            yield FieldError.invalid(f"{at}.rule", rule["rule"], f"{detail} {unkeyed_list}")
