"""What the author of an unknown field probably meant."""

import re
from collections import deque
from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches
from functools import lru_cache

from jobcore.validation.schema.shapes import Shape

# What Docker and Compose call a container's fields.
_OTHER_WORDS = {
    "arguments": "args",
    "cmd": "command",
    "entrypoint": "command",
    "environment": "env",
    "workdir": "workingDir",
}


def join(path: str, key: object) -> str:
    return f"{path}.{key}" if path else str(key)


def advice(root: Shape, path: str, owner: Shape, key: str) -> str:
    """Advice on the unknown field `key` of the struct `owner`, which is at `path` in `root`."""
    if meant := misspelling_of(key, owner):
        return f'did you mean "{meant}"?'
    if home := proper_place(root, path, key):
        return f'did you mean "{home}"? Check the indentation'
    known = {name.lower(): name for name in owner.fields or ()}
    if close := get_close_matches(key[:100].lower(), known, n=1, cutoff=0.7):
        return f'did you mean "{known[close[0]]}"?'
    return "allowed here: " + ", ".join(known.values())


def misspelling_of(key: str, owner: Shape) -> str | None:
    """The known field within two letters of `key`, ignoring case. A short name allows one."""
    typed, known = key.lower().replace("_", "").replace("-", ""), owner.fields or {}
    if (word := _OTHER_WORDS.get(typed)) in known:
        return word
    slips = {
        name: _slips(typed, name.lower()) for name in known if abs(len(name) - len(typed)) <= 2
    }
    near = [name for name, count in slips.items() if count <= (2 if len(name) > 5 else 1)]
    return min(near, key=slips.__getitem__, default=None)


def _slips(one: str, other: str) -> int:
    """How many letters were dropped, added, changed or moved."""
    kept = sum(block.size for block in SequenceMatcher(None, one, other).get_matching_blocks())
    return max(len(one), len(other)) - kept


@lru_cache(maxsize=256)  # A Job with a newer field is read again at each of its changes.
def proper_place(root: Shape, path: str, key: str) -> str | None:
    """The path of another field with this name: below `path` if possible, else nearest the top."""
    homes, path = list(_homes(root, key)), re.sub(r"\[[0-9]+\]", "[]", path)
    return next((home for home in homes if home.startswith(path)), homes[0] if homes else None)


def _homes(root: Shape, key: str) -> Iterator[str]:
    """The paths outside `status` that have a field of this name, shortest first."""
    structs = deque([("", root)])
    while structs:
        path, struct = structs.popleft()
        for name, shape in (struct.fields or {}).items():
            if name == key:
                yield join(path, name)
            if name != "status":
                inner = join(path, name) + ("[]" if shape.items else "")
                structs.append((inner, shape.items or shape))
