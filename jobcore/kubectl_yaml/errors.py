"""The error for text that is refused, and the usual causes that a parser does not name."""

import re

_CAUSES = {
    re.compile(r"\x00"): "has a zero byte: save the file as UTF-8",
    re.compile(r"^\s*```"): "is a Markdown fence: remove it",
    re.compile(r"^\s*(//|/\*)"): "is a comment that neither JSON nor YAML allows",
    re.compile(r"^ *\t"): "has a tab: indent with spaces",
    re.compile(r"(^ *-?|:)\xa0"): "has a no-break space (U+00A0): use plain spaces",
    re.compile(r"\{\{"): "looks like a template: render it first",
}


class YamlError(ValueError):
    """`problem` may quote the text, which may hold a secret. `line` and `hint` never do."""

    def __init__(self, problem: str, line: int | None = None, hint: str = "") -> None:
        super().__init__(f"line {line}: {problem}{hint}" if line else problem)
        self.problem = problem
        self.line = line
        self.hint = hint


def likely_cause(text: str, line: int) -> str:
    """The end of an error message, if this line or the line before shows a known cause."""
    lines = text.split("\n", line)[:line]
    for number in range(len(lines), max(0, line - 2), -1):
        for pattern, cause in _CAUSES.items():
            if pattern.search(lines[number - 1]):
                return f"; line {number} {cause}"
    return ""
