"""What an unquoted word means to kubectl.

PyYAML disagrees: to kubectl `y` is true, `1e3` and `0o17` are numbers, and `1:30` and
`2026-01-02` are strings.
"""

import math
import re

from jobcore.kubectl_yaml.errors import YamlError

_MEANINGS = {"y yes true on": True, "n no false off": False, "~ null": None}
_WORDS: dict[str, bool | None] = {"": None} | {
    spelling: meaning
    for words, meaning in _MEANINGS.items()
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[+-]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|[1-9][0-9]*)")
_OCTAL = re.compile(r"[+-]?0[0-7]*")
_FLOAT = re.compile(r"[+-]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][+-]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[+-]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_LONGEST_NUMBER = 400


def plain_scalar(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789" or len(text) > _LONGEST_NUMBER:
        return text
    if _NOT_FINITE.fullmatch(text):
        raise YamlError(f"{text} is not a number that Kubernetes can hold; put it in quotes")
    digits = text.replace("_", "")
    base = 8 if _OCTAL.fullmatch(digits) else 0
    if (base or _INTEGER.fullmatch(digits)) and _fits(integer := int(digits, base)):
        return integer
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return number(digits)
    return text


def number(text: str) -> int | float:
    """A decimal number as kubectl sends it: 1.0 is 1, and what 64 bits cannot hold is a float."""
    value = float(text)
    if not math.isfinite(value):
        raise YamlError(f"{text[:40]} is not a number that Kubernetes can hold")
    exact = int(text) if text.isdigit() else int(value)
    return exact if value.is_integer() and _fits(exact) else value


def _fits(integer: int) -> bool:
    return -(2**63) <= integer < 2**63
