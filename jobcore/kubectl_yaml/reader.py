"""From text to PyYAML's nodes, which know their lines and leave every scalar as text."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import yaml
from yaml.reader import Reader

from jobcore.kubectl_yaml.errors import YamlError, likely_cause
from jobcore.kubectl_yaml.limits import Budget, Limits

T = TypeVar("T")

_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_BYTE_ORDER_MARKS = re.compile(r"^\ufeff+", re.MULTILINE)  # `cat` leaves them mid-file.
_JSON_ESCAPE = re.compile(r"\\\\|(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})")


def read_yaml(text: str, limits: Limits, build: Callable[[yaml.Node], T]) -> list[T]:
    """What `build` makes of each document. Raises YamlError, and `build` may do so too."""
    text = _BYTE_ORDER_MARKS.sub("", text)
    if text.lstrip().startswith(("[", "{")):
        text = _JSON_ESCAPE.sub(_join_surrogates, text)
    if found := Reader.NON_PRINTABLE.search(text):
        problem = f"the control character U+{ord(found[0]):04X} is not allowed"
        line = text.count("\n", 0, found.start()) + 1
        raise YamlError(problem, line, likely_cause(text, line))
    composer = _Composer(yaml.parse(text, _PARSER), limits)
    try:
        return [build(document) for document in composer.documents()]
    except YamlError as error:
        problem, line = error.problem, error.line or composer.line
    except yaml.MarkedYAMLError as error:
        problem = f"not valid YAML: {error.problem} {error.context or ''}".strip()
        if "nesting depth" in problem:  # libyaml looks ahead, and may reach its own limit first.
            problem = limits.too_deep()
        line = error.problem_mark.line + 1 if error.problem_mark else composer.line
        if error.context_mark and error.context_mark.line + 1 != line:
            problem += f" that starts on line {error.context_mark.line + 1}"
    raise YamlError(problem, line, likely_cause(text, line))


def _join_surrogates(escape: re.Match[str]) -> str:
    """JSON escapes an emoji as a surrogate pair, which YAML refuses."""
    return str(json.loads(f'"{escape[0]}"')) if escape[1] else escape[0]


class _Anchored(NamedTuple):
    node: yaml.Node
    values: int
    characters: int
    height: int


class _Composer:
    """PyYAML's composer has no limits, and refuses a redefined anchor, which kubectl accepts."""

    def __init__(self, events: Iterator[Any], limits: Limits) -> None:
        self.line = 1
        self._events = events
        self._budget = Budget(limits)
        self._anchors: dict[str, _Anchored] = {}
        self._deepest = 0

    def documents(self) -> Iterator[yaml.Node]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                yield self._node(next(self._events), 0)

    def _node(self, event: Any, depth: int) -> yaml.Node:
        self.line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self._expand(str(event.anchor), depth)
        if event.anchor is None:
            return self._compose(event, depth)
        values, characters, deepest = self._budget.values, self._budget.characters, self._deepest
        self._deepest = depth
        node = self._compose(event, depth)
        self._anchors[event.anchor] = _Anchored(
            node,
            self._budget.values - values,
            self._budget.characters - characters,
            self._deepest - depth,
        )
        self._deepest = max(deepest, self._deepest)
        return node

    def _expand(self, anchor: str, depth: int) -> yaml.Node:
        anchored = self._anchors.get(anchor)
        if anchored is None:
            raise YamlError(f"*{anchor} names no anchor that ends earlier in this document")
        self._spend(anchored.values, anchored.characters, depth + anchored.height)
        return anchored.node

    def _spend(self, values: int, characters: int, depth: int) -> None:
        self._budget.spend(values, characters, depth=depth)
        self._deepest = max(self._deepest, depth)

    def _compose(self, event: Any, depth: int) -> yaml.Node:
        tag, mark = event.tag, event.start_mark
        if isinstance(event, yaml.ScalarEvent):
            self._spend(1, len(event.value), depth)
            return yaml.ScalarNode(tag, event.value, mark, style=event.style)
        self._spend(1, 0, depth + 1)
        children = []
        while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
            children.append(self._node(child, depth + 1))
        if isinstance(event, yaml.SequenceStartEvent):
            return yaml.SequenceNode(tag, children, mark)
        return yaml.MappingNode(tag, list(zip(children[::2], children[1::2], strict=True)), mark)
