"""The name of one field of an object, and sets of them, in the notation of FieldsV1.

A step is `f:NAME` for a field or a map's key, `k:{...}` for the item of a list that has those keys,
or `v:VALUE` for the item of a set.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

import orjson

from jobcore import Json
from jobcore_fake.api.managed_fields.layout import Layout

Path: TypeAlias = tuple[str, ...]
Paths: TypeAlias = frozenset[Path]


class Unmergeable(Exception):
    """An applied object does not suit its layout."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"{spelt(path)}: {problem}")


def step_to(item: Any, layout: Layout) -> str | None:
    """The step to an item of a list that has this layout, or None if the item has no identity."""
    if not layout.keys:
        return None if item is None else f"v:{_json(item)}"
    if not isinstance(item, dict):
        return None
    known = {**layout.item.defaults, **item}
    key = {name: known[name] for name in layout.keys if name in known}
    return f"k:{_json(key)}" if key else None


def to_fields_v1(paths: Iterable[Path]) -> Json:
    """A tree, in which "." marks a field that is in the set beside some of its children."""
    tree: Json = {}
    for path in sorted(paths):  # So a parent comes before its children.
        node = tree
        for step in path:
            if node.get(step) == {}:
                node[step]["."] = {}
            node = node.setdefault(step, {})
    return tree


def from_fields_v1(tree: Json) -> Paths:
    """Raises ValueError for anything else than such a tree."""
    paths: list[Path] = []
    nodes: list[tuple[Path, Json]] = [((), tree)]
    for path, node in nodes:
        if not isinstance(node, dict):
            raise ValueError("not FieldsV1")
        if path and (not node or "." in node):
            paths.append(path)
        for step, below in node.items():
            if step[:2] == "f:":
                nodes.append(((*path, step), below))
            elif step[:2] in ("k:", "v:"):
                nodes.append(((*path, step[:2] + _json(orjson.loads(step[2:]))), below))
            elif step != ".":
                raise ValueError("not FieldsV1")
    return frozenset(paths)


def spelt(path: Path) -> str:
    """As the server's messages have it: .spec.ports[port=53,protocol="TCP"].name"""
    return "".join(map(_spelt_step, path))


def _spelt_step(step: str) -> str:
    if step.startswith("k:"):
        pairs = (f"{name}={_json(value)}" for name, value in orjson.loads(step[2:]).items())
        return f"[{','.join(pairs)}]"
    return f".{step[2:]}" if step.startswith("f:") else f"[={step[2:]}]"


def _json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
