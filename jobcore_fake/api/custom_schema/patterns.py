"""Go's regular expressions, translated for `re`.

The same text can mean another thing to Python: its `$` also matches before a last line break, its
`\\d` and `\\w` reach beyond ASCII, and it has lookarounds and backreferences, which Go refuses.
"""

import re
import sys
import unicodedata
from functools import cache, lru_cache
from itertools import groupby
from typing import TypeAlias

from jobcore_fake.api.errors import bad_request

_Ranges: TypeAlias = list[tuple[int, int]]

_MOST_REPEATS = 1000
_POSIX = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "ascii": "\0\x7f",
    "blank": "\t\t  ",
    "cntrl": "\0\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "\t\r  ",
    "upper": "AZ",
    "word": "09AZ__az",
    "xdigit": "09AFaf",
}
_PERL = {"d": _POSIX["digit"], "w": _POSIX["word"], "s": "\t\n\f\r  "}
_CONTROLS = dict(zip("afnrtv", "\a\f\n\r\t\v", strict=True))
_ANCHORS = {r"\A": r"\A", r"\z": r"\Z", r"\b": r"(?a:\b)", r"\B": r"(?a:(?!\b))"}
_REPEAT = r"(?:[*+?]|\{(0|[1-9][0-9]*)(?:,(0|[1-9][0-9]*)?)?\})(\??)"


class PatternError(ValueError):
    def __init__(self, problem: str, part: str) -> None:
        super().__init__(f"error parsing regexp: {problem}: `{part}`")


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Raises PatternError as Go does, and ApiError for what only Go can match."""
    translation = _translate(pattern)
    if translation.unknown_class:
        raise bad_request(
            f"jobcore's fake API server cannot match the pattern '{pattern}': of the Unicode "
            f"classes, it knows the general categories, but not {translation.unknown_class}"
        )
    return re.compile(translation.text)


def check_pattern(pattern: str) -> None:
    """Raises PatternError as Go does."""
    _translate(pattern)


class _Translation:
    def __init__(self, pattern: str) -> None:
        self._pattern, self._position = pattern, 0
        self.unknown_class = ""
        self.text = self._sequence(frozenset())
        if self._position < len(pattern):
            raise PatternError("unexpected )", pattern)

    def _take(self, expression: str) -> re.Match[str] | None:
        if found := re.compile(expression, re.DOTALL).match(self._pattern, self._position):
            self._position = found.end()
        return found

    def _sequence(self, flags: frozenset[str]) -> str:
        """Up to the end of the group. Each atom carries its own flags, since Go's change midway."""
        parts = ["|"]
        while self._pattern[self._position : self._position + 1] not in ("", ")"):
            if self._take(r"\|"):
                parts.append("|")
            elif repeat := self._take(_REPEAT):
                if parts[-1] == "|":
                    raise PatternError("missing argument to repetition operator", repeat[0])
                parts[-1] = f"(?:{parts[-1]}){self._repetition(repeat, flags)}"
            elif quoted := self._take(r"\\Q(.*?)(?:\\E|\Z)"):
                parts += (_cased(re.escape(letter), flags) for letter in quoted[1])
            elif change := self._take(r"\(\?([imsU]*)(?:-([imsU]+))?([:)])"):
                changed = flags.union(change[1]).difference(change[2] or "")
                if change[3] == ")":
                    flags = changed
                else:
                    parts.append(self._group(changed))
            elif self._take(r"(?a)\((?:\?P?<\w+>|(?!\?))"):
                parts.append(self._group(flags))
            else:
                parts.append(self._atom(flags))
        return "".join(parts[1:])

    def _repetition(self, repeat: re.Match[str], flags: frozenset[str]) -> str:
        least, most = int(repeat[1] or 0), int(repeat[2] or repeat[1] or 0)
        if not least <= most <= _MOST_REPEATS:
            raise PatternError("invalid repeat count", repeat[0])
        if again := self._take(_REPEAT):
            raise PatternError("invalid nested repetition operator", repeat[0] + again[0])
        operator = repeat[0][:-1] if repeat[3] else repeat[0]
        return operator + "?" * (bool(repeat[3]) != ("U" in flags))

    def _group(self, flags: frozenset[str]) -> str:
        inside = self._sequence(flags)
        if not self._take(r"\)"):
            raise PatternError("missing closing )", self._pattern)
        return f"(?:{inside})"

    def _atom(self, flags: frozenset[str]) -> str:
        if named := self._take(r"\(\?P?<[^>]*>?"):
            raise PatternError("invalid named capture", named[0])
        if perl := self._take(r"\(\?[-imsU]*.?"):
            raise PatternError("invalid or unsupported Perl syntax", perl[0])
        if edge := self._take(r"[$^]"):
            return f"(?m:{edge[0]})" if "m" in flags else {"^": r"\A", "$": r"\Z"}[edge[0]]
        if anchor := self._take(r"\\[AzbB]"):
            return _ANCHORS[anchor[0]]
        if self._take(r"\."):
            return "(?s:.)" if "s" in flags else "."
        if opening := self._take(r"\[(\^?)"):
            return _cased(f"[{opening[1]}{_spelled(self._members(opening.start()))}]", flags)
        if ranges := self._named_class():
            return _cased(f"[{_spelled(ranges)}]", flags)
        return _cased(re.escape(self._character()), flags)

    def _members(self, start: int) -> _Ranges:
        ranges: _Ranges = []
        while not (ranges and self._take(r"\]")):
            begin = self._position
            if begin == len(self._pattern):
                raise PatternError("missing closing ]", self._pattern[start:])
            if posix := self._take(r"\[:(\^?)(.*?):\]"):
                if posix[2] not in _POSIX:
                    raise PatternError("invalid character class range", posix[0])
                ranges += _ranges(_POSIX[posix[2]], negated=bool(posix[1]))
            elif named := self._named_class():
                ranges += named
            else:
                low = self._character()
                high = self._character() if self._take(r"-(?=[^\]])") else low
                if high < low:
                    part = self._pattern[begin : self._position]
                    raise PatternError("invalid character class range", part)
                ranges.append((ord(low), ord(high)))
        return ranges

    def _named_class(self) -> _Ranges | None:
        if perl := self._take(r"\\([dwsDWS])"):
            return _ranges(_PERL[perl[1].lower()], negated=perl[1].isupper())
        if not (named := self._take(r"\\([pP])(?:\{(\^?)([^}]*)\}|(.))")):
            return None
        name, negated = named[3] or named[4] or "", (named[1] == "P") != bool(named[2])
        if bounds := _category(name):
            return _ranges(bounds, negated=negated)
        if not re.fullmatch("[A-Z][A-Za-z_]+", name):
            raise PatternError("invalid character class range", named[0])
        self.unknown_class = named[0]  # Python has no table of scripts, such as Han.
        return [(0, 0)]

    def _character(self) -> str:
        if plain := self._take(r"([^\\])|\\([\x00-/:-@\[-`{-\x7f])"):
            return plain[1] or plain[2]
        if control := self._take(r"\\([afnrtv])"):
            return _CONTROLS[control[1]]
        if octal := self._take(r"\\(0[0-7]{0,2}|[1-7][0-7]{1,2})"):
            return chr(int(octal[1], 8))
        if code := self._take(
            r"\\x(?:([0-9A-Fa-f]{2})|\{0*((?:10|[0-9A-Fa-f])?[0-9A-Fa-f]{1,4})\})"
        ):
            return chr(int(code[1] or code[2], 16))
        if escape := self._take(r"\\x..|\\."):
            raise PatternError("invalid escape sequence", escape[0])
        raise PatternError("trailing backslash at end of expression", "")


_translate = lru_cache(maxsize=1024)(_Translation)


def _cased(atom: str, flags: frozenset[str]) -> str:
    return f"(?i:{atom})" if "i" in flags else atom


def _spelled(ranges: _Ranges) -> str:
    return "".join(rf"\U{low:08x}-\U{high:08x}" for low, high in ranges)


def _ranges(bounds: str, *, negated: bool) -> _Ranges:
    """`bounds` has the first and the last character of each range, in order."""
    lows, highs = [ord(each) for each in bounds[::2]], [ord(each) for each in bounds[1::2]]
    if negated:
        lows, highs = [0, *(h + 1 for h in highs)], [*(low - 1 for low in lows), sys.maxunicode]
    return [(low, high) for low, high in zip(lows, highs, strict=True) if low <= high]


def _category(name: str) -> str:
    if name == "Any":
        return "\0" + chr(sys.maxunicode)
    if not re.fullmatch("[CLMNPSZ][a-z]?", name):
        return ""
    return "".join(bounds for each, bounds in _categories() if each.startswith(name))


@cache
def _categories() -> list[tuple[str, str]]:
    """Each run of assigned characters that share a general category."""
    runs = groupby(map(chr, range(sys.maxunicode + 1)), unicodedata.category)
    return [(name, (run := "".join(each))[0] + run[-1]) for name, each in runs if name != "Cn"]
