"""Whether a schema is structural: every field has one type, stated outside the branches."""

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore_fake.api.custom_schema.lists import check_is
from jobcore_fake.api.custom_schema.nodes import (
    EMBEDDED,
    INT_OR_STRING,
    KEEPS_UNKNOWN,
    LIST_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    RULES,
    branches,
    subschemas,
)
from jobcore_fake.api.custom_schema.patterns import PatternError, check_pattern

_ROOT = "at the root"
_INTEGER_OR_STRING = [{"type": "integer"}, {"type": "string"}]
_NOT_IN_BRANCHES = {
    **dict.fromkeys(("type", "title", "description", LIST_KEYS, RULES), "empty"),
    **dict.fromkeys(("additionalProperties", "default", LIST_TYPE, MAP_TYPE), "undefined"),
    **dict.fromkeys(("nullable", KEEPS_UNKNOWN, EMBEDDED, INT_OR_STRING), "false"),
}
_HARMLESS_IN_METADATA = {"type", "default", "properties", "example", "externalDocs"}


def check_structure(schema: Json, path: str) -> Errors:
    yield from _check_node(schema, path, _ROOT)
    if "additionalProperties" in schema:
        yield FieldError.forbidden(f"{path}.additionalProperties", "must not be used at the root")
    if schema.get("type", "object") != "object":
        yield FieldError.invalid(f"{path}.type", schema["type"], "must be object at the root")
    metadata = schema.get("properties", {}).get("metadata", {})
    fields = set(metadata.get("properties", ()))
    if metadata.keys() - _HARMLESS_IN_METADATA or fields - {"name", "generateName"}:
        yield FieldError.forbidden(
            f"{path}.properties[metadata]",
            "must not specify anything other than name and generateName, but metadata is "
            "implicitly specified",
        )
    # The server asks this only of the root's branches.
    for branch, at in branches(schema, path):
        yield from _check_declared(branch, at, schema, path)


def _check_node(schema: Json, path: str, place: str) -> Errors:
    if schema.get("type") == "array" and "items" not in schema:
        yield FieldError.required(f"{path}.items", "must be specified")
    for child, at in subschemas(schema, path):
        what = "array items" if at == f"{path}.items" else "object fields"
        yield from _check_node(child, at, f"for specified {what}")
    for keyword in (KEEPS_UNKNOWN, EMBEDDED):
        if INT_OR_STRING in schema and keyword in schema:
            detail = f"must be false if {INT_OR_STRING} is true"
            yield FieldError.invalid(f"{path}.{keyword}", True, detail)
    yield from _check_constraints(_without_int_or_string(schema), path)
    if EMBEDDED in schema:
        yield from _check_embedded(schema, path)
    elif schema.keys().isdisjoint(("type", INT_OR_STRING, KEEPS_UNKNOWN)):
        yield FieldError.required(f"{path}.type", f"must not be empty {place}")
    if place == _ROOT or EMBEDDED in schema:
        for name, wanted in (("apiVersion", "string"), ("kind", "string"), ("metadata", "object")):
            kind = schema.get("properties", {}).get(name, {"type": wanted}).get("type", "")
            if kind != wanted:
                at = f"{path}.properties[{name}].type"
                yield FieldError.invalid(at, kind, f"must be {wanted}")


def _check_embedded(schema: Json, path: str) -> Errors:
    yield from check_is(schema, "type", "object", path, f"{EMBEDDED} is true")
    if "additionalProperties" in schema:
        detail = f"must not be used if {EMBEDDED} is set"
        yield FieldError.forbidden(f"{path}.additionalProperties", detail)
    if KEEPS_UNKNOWN not in schema and "properties" not in schema:
        detail = f"must not be empty if {EMBEDDED} is true without {KEEPS_UNKNOWN}"
        yield FieldError.required(f"{path}.properties", detail)


def _without_int_or_string(schema: Json) -> Json:
    """The one pair of branches that may name types stands in anyOf, or in the first of allOf."""

    def without(each: Json) -> Json:
        return each | {"anyOf": []} if each.get("anyOf") == _INTEGER_OR_STRING else each

    all_of = schema.get("allOf", [])
    return without(schema) | {"allOf": [*map(without, all_of[:1]), *all_of[1:]]}


def _check_constraints(schema: Json, path: str) -> Errors:
    for branch, at in branches(schema, path):
        yield from _check_branch(branch, at)
    try:
        check_pattern(schema.get("pattern", ""))
    except PatternError as error:
        detail = f"must be a valid regular expression, but isn't: {error}"
        yield FieldError.invalid(f"{path}.pattern", schema["pattern"], detail)


def _check_branch(branch: Json, path: str) -> Errors:
    yield from _check_constraints(branch, path)
    for child, at in subschemas(branch | {"additionalProperties": None}, path):
        yield from _check_branch(child, at)
    for keyword, state in _NOT_IN_BRANCHES.items():
        if keyword in branch and (keyword, branch[keyword]) != ("additionalProperties", False):
            yield FieldError.forbidden(f"{path}.{keyword}", f"must be {state} to be structural")
    if "metadata" in branch.get("properties", ()):
        detail = "must not be specified in a nested context"
        yield FieldError.forbidden(f"{path}.properties[metadata]", detail)


def _check_declared(branch: Json, branch_path: str, schema: Json, path: str) -> Errors:
    """Whatever a branch constrains must be declared outside the branches too."""
    for inner, at in branches(branch, branch_path):
        yield from _check_declared(inner, at, schema, path)
    declared = {step: child for child, step in subschemas(schema)}
    for child, step in subschemas(branch | {"additionalProperties": None}):
        if step in declared:
            yield from _check_declared(child, branch_path + step, declared[step], path + step)
        else:
            yield FieldError.required(path + step, f"because it is defined in {branch_path}{step}")
