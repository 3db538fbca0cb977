"""Judging a value by OpenAPI's own keywords."""

import json
from decimal import Decimal
from typing import Any

from attrs import evolve

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore_fake.api.custom_schema.formats import format_test
from jobcore_fake.api.custom_schema.nodes import (
    ABSENT,
    INT_OR_STRING,
    NO_FIELD,
    ValueNode,
    field_schema,
    identity,
    is_unchanged,
    join,
    old_field,
    old_items,
    walk,
)
from jobcore_fake.api.custom_schema.patterns import compile_pattern

_TYPES: dict[type, str] = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
}


def check_value(value: Any, old: Any, schema: Json, path: str) -> list[FieldError]:
    """The texts name fields from `value` down, and only an error's own field has the whole path."""
    errors = {str(error): error for error in _check(value, old, schema, "")}
    return [
        evolve(each, field=join(path, each.field.removeprefix(".")) or NO_FIELD)
        for each in errors.values()
    ]


def _check(value: Any, old: Any, schema: Json, name: str) -> list[FieldError]:
    """Ratcheting: what an update leaves as it was passes, even if the schema is now stricter."""
    actual = _type_of(value)
    errors = list(_check_type(value, actual, schema, name))
    if value is not None:
        errors += _check_branches(value, schema, name)
    if actual == "string":
        errors += _check_string(value, schema, name)
    elif actual in ("integer", "number"):
        errors += _check_number(value, schema, name)
    elif actual == "array":
        errors += _check_array(value, old, schema, name)
    if "enum" in schema and (value is None or identity(value) not in map(identity, schema["enum"])):
        choices = [each if isinstance(each, str) else _compact(each) for each in schema["enum"]]
        errors.append(FieldError.unsupported(name, value, choices))
    if actual == "object":
        errors += _check_object(value, old, schema, name)
    return [] if errors and is_unchanged(value, old, schema) else errors


def _type_of(value: object) -> str:
    actual = _TYPES.get(type(value)) or next(
        (name for base, name in _TYPES.items() if isinstance(value, base)), "unknown"
    )
    beyond_int64 = isinstance(value, int) and not -(2**63) <= value < 2**63
    return "number" if beyond_int64 else actual


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def _wrong_type(name: str, wanted: str, found: str) -> FieldError:
    detail = f"{name} in body must be of type {wanted}: {_compact(found)}"
    return FieldError(name, "TypeInvalid", detail, found)


def _check_type(value: object, actual: str, schema: Json, name: str) -> Errors:
    wanted = "integer,string" if INT_OR_STRING in schema else schema.get("type", "")
    if actual in wanted.split(",") or (actual, wanted) == ("integer", "number"):
        return
    if value is None:
        if wanted and "nullable" not in schema:
            yield _wrong_type(name, wanted, actual)
    elif not format_test(schema.get("format", "")):
        yield from [_wrong_type(name, wanted, actual)] if wanted else ()
    elif actual not in ("string", "array"):
        found = {"integer": "int64", "number": "float64"}.get(actual, "")
        yield _wrong_type(name, schema["format"], found)
    elif "integer" in wanted or wanted == "number":  # The server lets a list pass for a date.
        yield _wrong_type(name, wanted, actual)


def _about_no_field(detail: str) -> FieldError:
    return FieldError.invalid("", "", detail)


def _check_branches(value: Any, schema: Json, name: str) -> Errors:
    def results(keyword: str) -> list[list[FieldError]]:
        return [_check(value, ABSENT, branch, name) for branch in schema[keyword]]

    def closest(keyword: str) -> list[FieldError]:
        """The errors of the branch that describes most of the value."""
        branch = max(schema[keyword], key=lambda each: len([*walk(ValueNode(value, ABSENT, each))]))
        return _check(value, ABSENT, branch, name)

    if "anyOf" in schema and all(results("anyOf")):
        yield _about_no_field(f'"{name}" must validate at least one schema (anyOf)')
        yield from closest("anyOf")
    if "oneOf" in schema and (valid := results("oneOf").count([])) != 1:
        found = f"Found {valid} valid alternatives" if valid else "Found none valid"
        yield _about_no_field(f'"{name}" must validate one and only one schema (oneOf). {found}')
        yield from () if valid else closest("oneOf")
    if "allOf" in schema and any(every := results("allOf")):
        yield from (error for errors in every for error in errors)
        none = ". None validated" * all(every)
        yield _about_no_field(f'"{name}" must validate all the schemas (allOf){none}')
    if "not" in schema and not _check(value, ABSENT, schema["not"], name):
        yield _about_no_field(f'"{name}" must not validate the schema (not)')


def _check_string(value: str, schema: Json, name: str) -> Errors:
    least, most, pattern = schema.get("minLength"), schema.get("maxLength"), schema.get("pattern")
    if most is not None and len(value) > most:
        unit = "byte" if most == 1 else "bytes"
        yield FieldError(name, "TooLong", f"may not be more than {most} {unit}")
    elif least and len(value) < least:
        detail = f"{name} in body should be at least {least} chars long"
        yield FieldError.invalid(name, value, detail)
    elif pattern and not compile_pattern(pattern).search(value):
        yield FieldError.invalid(name, value, f"{name} in body should match '{pattern}'")
    if (test := format_test(schema.get("format", ""))) and not test(value):
        yield _wrong_type(name, schema["format"], value)


def _check_number(value: float, schema: Json, name: str) -> Errors:
    for keyword in ("multipleOf", "minimum", "maximum"):
        if (bound := schema.get(keyword)) is not None:
            # The server judges a whole number by the whole part of the bound.
            bound = int(bound) if _type_of(value) == "integer" else float(bound)
            yield from _check_bound(value, bound, keyword, schema, name)


def _check_bound(value: float, bound: float, keyword: str, schema: Json, name: str) -> Errors:
    if keyword != "multipleOf":
        exclusive = f"exclusive{keyword.title()}" in schema
        beyond = value < bound if keyword == "minimum" else value > bound
        if beyond or (exclusive and value == bound):
            side = "greater" if keyword == "minimum" else "less"
            relation = f"{side} than" if exclusive else f"{side} than or equal to"
            detail = f"{name} in body should be {relation} {_as_go_prints(bound)}"
            yield FieldError.invalid(name, value, detail)
    elif bound <= 0:
        detail = f"factor MultipleOf declared for {name} must be positive: {_as_go_prints(bound)}"
        yield FieldError.invalid(name, bound, detail)
    elif not _is_multiple(value, bound):
        detail = f"{name} in body should be a multiple of {_as_go_prints(bound)}"
        yield FieldError.invalid(name, value, detail)


def _is_multiple(value: float, factor: float) -> bool:
    if isinstance(factor, int):
        return value % factor == 0
    times = 1 / factor * value if factor < 1 else value / factor
    # The server forgives rounding only above a whole number: 19.99 is no multiple of 0.01.
    return abs(times) < 2**53 and times % 1 <= 2e-9 * max(int(times), 0)


def _as_go_prints(number: float) -> str:
    if isinstance(number, int):
        return str(number)
    exact = Decimal(repr(number)).normalize()
    if -4 <= (exponent := exact.adjusted()) < 6:
        return f"{exact:f}"
    return f"{exact.scaleb(-exponent):f}e{exponent:+03}"


def _check_array(value: list[Any], old: Any, schema: Json, name: str) -> Errors:
    if "items" in schema:
        for position, pair in enumerate(zip(value, old_items(value, old, schema), strict=True)):
            yield from _check(*pair, schema["items"], f"{name}[{position}]")
    yield from _check_size(len(value), schema, name, "Items")


def _check_object(value: Json, old: Any, schema: Json, name: str) -> Errors:
    yield from _check_size(len(value), schema, name, "Properties")
    is_map = "additionalProperties" in schema
    for key, item in value.items() if is_map or "properties" in schema else ():
        if (child := field_schema(schema, key)) is not None:
            at = f"{name}.{key}" if name or is_map else key
            yield from _check(item, old_field(old, key), child, at)
        elif schema.get("additionalProperties") is False:
            yield FieldError.invalid(name, key, f"{name}.{key} in body is a forbidden property")
    for key in schema.get("required", ()):
        if key not in value:
            yield FieldError.required(join(name, key))


def _check_size(size: int, schema: Json, name: str, unit: str) -> Errors:
    least, most = schema.get(f"min{unit}"), schema.get(f"max{unit}")
    if least and size < least:
        detail = f"{name} in body should have at least {least} {unit.lower()}"
        yield FieldError.invalid(name, size, detail)
    if most is not None and size > most:
        yield FieldError(name, "TooMany", f"must have at most {most} item{'s' * (most != 1)}", size)
