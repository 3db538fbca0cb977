"""The JSONPath of a CRD's printer columns: fields, indexes, `[*]` and `[?(@.a=="b")]`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

_STEP = re.compile(
    r"""\.(?P<field>(?:\\.|[^.\[\\])+)
      | \[['"](?P<quoted>[^'"]*)['"]\]
      | \[(?P<index>-?[0-9]{1,9}|\*)\]
      | \[\?\(@(?P<left>[^=!()\s]+)\s*(?P<test>[=!]=)\s*['"]?(?P<right>[^'"()]*)['"]?\s*\)\]""",
    re.VERBOSE,
)


def first_match(path: str, value: Any) -> Any:
    """None if nothing matches, or the path is of another form."""
    return next(iter(all_matches(path, value)), None)


def all_matches(path: str, value: Any) -> list[Any]:
    found, position = [value], 0
    while found and position < len(path):
        if not (step := _STEP.match(path, position)):
            return []
        found = [child for parent in found for child in _children(step, parent)]
        position = step.end()
    return found


def _children(step: re.Match[str], parent: Any) -> Iterator[Any]:
    if key := step["quoted"] or (step["field"] or "").replace("\\", ""):
        if isinstance(parent, dict) and key in parent:
            yield parent[key]
    elif not isinstance(parent, list):
        return
    elif step["index"] == "*":
        yield from parent
    elif step["index"]:
        if -len(parent) <= (index := int(step["index"])) < len(parent):
            yield parent[index]
    elif step["left"]:
        for item in parent:
            left = first_match(step["left"], item)
            text = str(left).lower() if isinstance(left, bool) else str(left)
            if left is not None and (text == step["right"]) == (step["test"] == "=="):
                yield item
