"""Walking objects by their layout: listing, comparing, merging and removing fields."""

from collections import deque
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from jobcore import Json
from jobcore_fake.api.managed_fields.layout import Layout
from jobcore_fake.api.managed_fields.paths import Path, Paths, Unmergeable, spelt, step_to

_ABSENT: Any = object()
_CONTAINERS = (dict, list)
_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "boolean": (bool,),
    "integer": (int, float),
    "number": (int, float),
}


class Changes(NamedTuple):
    written: set[Path]  # Added or modified.
    removed: set[Path]


def check_mergeable(
    value: Any, layout: Layout, path: Path = (), *, may_repeat_keys: bool = False
) -> None:
    """Raises Unmergeable for a wrong type, or for list items that cannot be told apart."""
    if value is not None and type(value) not in _JSON_TYPES.get(layout.json_type, (type(value),)):
        raise Unmergeable(path, f"expected {layout.json_type}, got {value!r:.100}")
    if isinstance(value, dict):
        for key, child in value.items():
            if (inner := layout.child(key)).has_checks:
                check_mergeable(child, inner, (*path, f"f:{key}"), may_repeat_keys=may_repeat_keys)
    elif isinstance(value, list):
        seen = set()
        for position, item in enumerate(value):
            step = f"v:{position}" if layout.keys is None else step_to(item, layout)
            if step is None:
                raise Unmergeable(path, f"element {position} is null, or omits all its key fields")
            if step in seen and not may_repeat_keys:
                raise Unmergeable(path, f"duplicate entries for key {spelt((step,))}")
            seen.add(step)
            check_mergeable(item, layout.item, (*path, step), may_repeat_keys=may_repeat_keys)


def fields_of(value: Any, layout: Layout, path: Path = ()) -> Iterator[Path]:
    """What a manager owns by applying this value.

    That is each leaf, each item of a list and each key of a map, but no struct that has fields.
    """
    for step, child, inner in _children(value, layout):
        at = (*path, step)
        is_declared = step[:2] == "f:" and step[2:] in layout.fields
        if not is_declared or child is None or child == {} or not _has_parts(child, inner):
            yield at
        yield from fields_of(child, inner, at)


def with_enclosing_fields(paths: Paths, layout: Layout) -> Paths:
    """Add each declared field that leads to one of the paths, so that an emptied struct goes."""
    found = set(paths)
    for path in paths:
        inner = layout
        for depth, step in enumerate(path[:-1], 1):
            if step[:2] == "f:" and step[2:] in inner.fields:
                found.add(path[:depth])
            inner = inner.child(step[2:]) if step[:2] == "f:" else inner.item
    return frozenset(found)


def compare(old: Json, new: Json, layout: Layout) -> Changes:
    changes = Changes(set(), set())
    _compare(old, new, layout, (), changes)
    return changes


def _compare(old: Any, new: Any, layout: Layout, path: Path, changes: Changes) -> None:
    before, after = _children_by_step(old, layout), _children_by_step(new, layout)
    if not (before or after) or _is_leaf(old, layout) or _is_leaf(new, layout):
        changes.written.add(path)
    for step, (child, inner) in after.items():
        if step not in before:
            _add_all(child, inner, (*path, step), changes.written)
            continue
        earlier, _ = before.pop(step)
        if earlier is not child and (earlier != child or type(earlier) is not type(child)):
            _compare(earlier, child, inner, (*path, step), changes)
    for step, (child, inner) in before.items():
        _add_all(child, inner, (*path, step), changes.removed)


def _add_all(value: Any, layout: Layout, path: Path, found: set[Path]) -> None:
    """Add a value's own path, and the path of each part inside the value."""
    found.add(path)
    if isinstance(value, _CONTAINERS):
        for step, (child, inner) in _children_by_step(value, layout).items():
            _add_all(child, inner, (*path, step), found)


def merged(live: Any, applied: Any, layout: Layout) -> Any:
    if applied is None and live and _has_parts(live, layout):
        return live  # Null says nothing about the parts. Those that nobody owns are removed later.
    if type(live) is not type(applied) or not _has_parts(applied, layout):
        return applied
    if isinstance(applied, list):
        return _merged_list(live, applied, layout)
    own = {key: merged(live.get(key), each, layout.child(key)) for key, each in applied.items()}
    return live | own


def _merged_list(live: list[Any], applied: list[Any], layout: Layout) -> list[Any]:
    """The applied items take the applied order. Any other item stays ahead of the same applied
    items as before, where that order allows."""
    wanted = {step_to(item, layout): item for item in applied}
    remaining = deque((step_to(item, layout), item) for item in live)
    stored: dict[str | None, Any] = {}
    for step, item in remaining:
        stored[step] = None if step in stored else item  # Items that share a key are replaced.
    still_to_come = deque(step for step in wanted if step in stored)
    result = []
    for step, item in wanted.items():
        next_shared = still_to_come[0] if still_to_come else _ABSENT
        while remaining and remaining[0][0] != next_shared:
            other_step, other = remaining.popleft()
            if other_step not in wanted:
                result.append(other)
        result.append(merged(stored.get(step), item, layout.item))
        if step == next_shared:
            still_to_come.popleft()
    return result + [item for step, item in remaining if step not in wanted]


def without(value: Any, paths: Container[Path], layout: Layout, path: Path = ()) -> Any:
    """The value less those fields. A struct, map or list that loses all its parts becomes null."""
    children = _children(value, layout)
    if not children:
        return value
    kept = [
        (step, without(child, paths, inner, at))
        for step, child, inner in children
        if (at := (*path, step)) not in paths
    ]
    if isinstance(value, list):
        return [child for _, child in kept] or None
    return {step[2:]: child for step, child in kept} or None


def _has_parts(value: Any, layout: Layout) -> bool:
    """Whether its parts have owners of their own, even if it is empty."""
    if isinstance(value, dict):
        return not layout.atomic
    return isinstance(value, list) and layout.keys is not None


def _is_leaf(value: Any, layout: Layout) -> bool:
    return value is not None and not _has_parts(value, layout)


def _children_by_step(value: Any, layout: Layout) -> dict[str, tuple[Any, Layout]]:
    """Items that share a key count as one piece."""
    found: dict[str, tuple[Any, Layout]] = {}
    for step, child, inner in _children(value, layout):
        found[step] = ([found[step][0], child], Layout()) if step in found else (child, inner)
    return found


def _children(value: Any, layout: Layout) -> list[tuple[str, Any, Layout]]:
    if not _has_parts(value, layout):
        return []
    if isinstance(value, dict):
        return [(f"f:{key}", child, layout.child(key)) for key, child in value.items()]
    return [(step_to(item, layout) or "v:null", item, layout.item) for item in value]
