"""The paths, such as `.a['b.c']`, that a rule's fieldPath and a selectable field are given by."""

import re

from jobcore import Json
from jobcore_fake.api.custom_schema.nodes import field_schema, join

_STEP = re.compile(r"\.([^.\[\]]+)|\['((?:[^'\\]|\\['\\])*)'\]")


def resolve(text: str, schema: Json, *, brackets: bool = True) -> tuple[str, Json]:
    """The path as an error spells it, and the schema there. Raises ValueError with the reason."""
    path, position = "", 0
    while position < len(text):
        rest = text[position:]
        if rest[0] == "[" and not brackets:
            raise ValueError("array notation is not allowed")
        if rest[0] not in ".[":
            raise ValueError(f"expected [ or . but got: {re.split(r'[.[]', rest)[0]}")
        if not (step := _STEP.match(rest)):
            raise ValueError("unexpected end of JSON path")
        name = step[1] or re.sub(r"\\(.)", r"\1", step[2])
        if (child := field_schema(schema, name)) is None:
            raise ValueError("does not refer to a valid field")
        path = join(path, name) if "properties" in schema else f"{path}[{name}]"
        schema, position = child, position + step.end()
    return path, schema
