"""The usual reasons why pasted text does not parse, which a parser's message does not name."""

import re

_CAUSES = {
    re.compile(r"^\s*```"): "is a Markdown fence: remove it",
    re.compile(r"^\s*(//|/\*)"): "is a comment that neither JSON nor YAML allows",
    re.compile(r"^ *\t"): "has a tab: indent with spaces",
    re.compile(r"(^ *-?|:)\xa0"): "has a no-break space (U+00A0): use plain spaces",
    re.compile(r"\{\{"): "looks like a template: render it first",
}


def likely_cause(text: str, line: int) -> str:
    """The end of an error message, if this line or the one before shows a known cause."""
    lines = text.split("\n", line)[:line]
    for number in range(len(lines), max(0, line - 2), -1):
        for pattern, cause in _CAUSES.items():
            if pattern.search(lines[number - 1]):
                return f"; line {number} {cause}"
    return ""
