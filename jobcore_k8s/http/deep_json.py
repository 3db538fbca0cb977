"""JSON that is nested deeper than orjson, or Python's recursion, can follow.

The API server stores values nested 10,000 deep, and one such object must not spoil a whole list
or watch. So the deep part is kept as text, and written back as it came.
"""

import re
import secrets
from typing import Any

import orjson

_DEEPEST_DECODED = 100
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]')


class RawJson(bytes):
    """An object or array that was left undecoded."""


def loads(text: bytes) -> Any:
    """Raises orjson.JSONDecodeError."""
    try:
        value = orjson.loads(text)
        # The cheapest test of depth: orjson reads 1,024 levels, but writes only 255.
        orjson.dumps(value)
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        shallow, cuts = _cut(text)
        return _restore(orjson.loads(shallow), cuts)
    return value


def dumps(value: object) -> bytes:
    """Raises orjson.JSONEncodeError."""
    return orjson.dumps(value, default=_as_fragment)


def _cut(text: bytes) -> tuple[bytes, dict[str, RawJson]]:
    """The text with a unique string in place of each value that is too deep, and those values."""
    kept: list[bytes] = []
    cuts: dict[str, RawJson] = {}
    depth = start = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[0] in b"[{":
            depth += 1
            if depth == _DEEPEST_DECODED + 1:
                kept.append(text[start : token.start()])
                start = token.start()
        elif token[0] in b"]}":
            depth -= 1
            if depth == _DEEPEST_DECODED:
                placeholder = secrets.token_hex(16)
                cuts[placeholder] = RawJson(text[start : token.end()])
                kept.append(orjson.dumps(placeholder))
                start = token.end()
    return b"".join([*kept, text[start:]]), cuts


def _restore(value: Any, cuts: dict[str, RawJson]) -> Any:
    if isinstance(value, dict):
        return {key: _restore(each, cuts) for key, each in value.items()}
    if isinstance(value, list):
        return [_restore(each, cuts) for each in value]
    return cuts.get(value, value)


def _as_fragment(value: object) -> orjson.Fragment:
    if isinstance(value, RawJson):
        return orjson.Fragment(bytes(value))
    raise TypeError
