"""What the author of an unknown field probably meant."""

from collections import deque
from collections.abc import Iterator
from difflib import get_close_matches

from jobcore.validation.schema.shapes import Shape


def join(path: str, key: object) -> str:
    return f"{path}.{key}" if path else str(key)


def advice(root: Shape, path: str, owner: Shape, key: str) -> str:
    """For the field `key` of the struct `owner`, which is at `path` in an object like `root`."""
    known = owner.fields or {}
    by_spelling = {name.lower(): name for name in known}
    if key.lower() not in by_spelling and (homes := list(_homes(root, key))):
        nearest = next((home for home in homes if home.startswith(path)), homes[0])
        if not get_close_matches(key.lower(), by_spelling, cutoff=0.85):
            return f'did you mean "{nearest}"? Check the indentation'
    if close := get_close_matches(key.lower(), by_spelling, n=1, cutoff=0.7):
        return f'did you mean "{by_spelling[close[0]]}"?'
    return "allowed here: " + ", ".join(known)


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
