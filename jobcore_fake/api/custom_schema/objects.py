"""All the checks that a schema makes on an object, in the server's order."""

from collections.abc import Iterable

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore_fake.api.custom_schema.cel.rules import check_rules
from jobcore_fake.api.custom_schema.embedded import check_envelope
from jobcore_fake.api.custom_schema.lists import check_duplicates
from jobcore_fake.api.custom_schema.nodes import (
    ABSENT,
    EMBEDDED,
    NO_FIELD,
    RULES,
    ValueNode,
    old_field,
    uses,
    walk,
)
from jobcore_fake.api.custom_schema.values import check_value

_BLOCK_RULES = ("NotSupported", "Required", "TooLong", "TooMany", "TypeInvalid")
_RULES_SKIPPED = (
    "some validation rules were not checked because the object was invalid; correct the existing "
    "errors to complete validation"
)


def check_object(obj: Json, old: Json | None, schema: Json) -> list[FieldError]:
    nodes = list(walk(ValueNode(obj, old or ABSENT, schema)))
    errors = [*check_value(obj, old or ABSENT, schema, ""), *check_embedded(nodes[1:])]
    return _with_lists_and_rules(errors, nodes)


def check_status(obj: Json, old: Json, schema: Json) -> list[FieldError]:
    errors = []
    if "status" in obj and (described := schema.get("properties", {}).get("status")):
        errors = check_value(obj["status"], old_field(old, "status"), described, "status")
    return _with_lists_and_rules(errors, list(walk(ValueNode(obj, old, schema))))


def check_embedded(nodes: Iterable[ValueNode]) -> Errors:
    for node in nodes:
        if EMBEDDED in node.schema and isinstance(node.value, dict):
            yield from check_envelope(node.value, node.path)


def _with_lists_and_rules(errors: list[FieldError], nodes: list[ValueNode]) -> list[FieldError]:
    _, old, schema, _, _ = nodes[0]
    duplicates = list(check_duplicates(nodes))
    # One duplicate anywhere in the old object excuses every duplicate in the new one.
    if duplicates and not any(check_duplicates(walk(ValueNode(old, ABSENT, schema)))):
        errors += duplicates
    if not any(error.type in _BLOCK_RULES for error in errors):
        errors += check_rules(nodes, whole_object=True)
    elif uses(schema, RULES):
        errors.append(FieldError.invalid(NO_FIELD, None, _RULES_SKIPPED))
    return errors
