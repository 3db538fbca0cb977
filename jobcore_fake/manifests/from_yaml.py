"""YAML text to JSON values, built from the parser's events so that limits apply as it reads."""

import base64
from collections.abc import Iterator
from typing import Any

import orjson
import yaml
from attrs import frozen

from jobcore import Json
from jobcore_fake.manifests.hints import likely_cause
from jobcore_fake.manifests.limits import Budget, ManifestError, too_deep
from jobcore_fake.manifests.scalars import plain_scalar

_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TAG = "tag:yaml.org,2002:"
_RESOLVED_TAGS = {_TAG + name for name in ("bool", "float", "int", "null")}


def yaml_documents(text: str) -> list[Any]:
    builder = _Builder(yaml.parse(text, _PARSER))
    try:
        return list(builder.documents())
    except ManifestError as error:
        raise ManifestError(_located(text, builder.line, str(error))) from None
    except yaml.MarkedYAMLError as error:
        problem = f"not valid YAML: {error.problem} {error.context or ''}".strip()
        if "nesting depth" in problem:  # libyaml looks ahead, and may reach its own limit first.
            problem = str(too_deep())
        line = error.problem_mark.line + 1 if error.problem_mark else builder.line
        if error.context_mark and error.context_mark.line + 1 != line:
            problem += f" that starts on line {error.context_mark.line + 1}"
        raise ManifestError(_located(text, line, problem)) from None
    except yaml.YAMLError as error:
        raise ManifestError(f"not valid YAML: {str(error).splitlines()[0]}") from None


def _located(text: str, number: int, problem: str) -> str:
    return f"line {number}: {problem}{likely_cause(text, number)}"


@frozen
class _Anchored:
    value: object
    values: int
    characters: int
    height: int


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self.line = 1
        self._events = events
        self._budget = Budget()
        self._anchors: dict[str, _Anchored] = {}
        self._deepest = 0

    def documents(self) -> Iterator[object]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                document = self._value(next(self._events), 0)
                if not isinstance(document, dict | list | None):
                    raise ManifestError("found text in place of an object with apiVersion and kind")
                yield document

    def _value(self, event: Any, depth: int) -> object:
        self.line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self._expand(str(event.anchor), depth)
        if event.anchor is None:
            return self._build(event, depth)
        values, characters, deepest = self._budget.values, self._budget.characters, self._deepest
        self._deepest = depth
        value = self._build(event, depth)
        self._anchors[event.anchor] = _Anchored(
            value,
            self._budget.values - values,
            self._budget.characters - characters,
            self._deepest - depth,
        )
        self._deepest = max(deepest, self._deepest)
        return value

    def _expand(self, anchor: str, depth: int) -> object:
        anchored = self._anchors.get(anchor)
        if anchored is None:
            raise ManifestError(f"*{anchor} names no anchor that ends earlier in this document")
        self._spend(anchored.values, anchored.characters, depth + anchored.height)
        return anchored.value

    def _spend(self, values: int, characters: int, depth: int) -> None:
        self._budget.spend(values, characters, depth=depth)
        self._deepest = max(self._deepest, depth)

    def _build(self, event: Any, depth: int) -> object:
        if isinstance(event, yaml.ScalarEvent):
            self._spend(1, len(event.value), depth)
            return _scalar(event)
        self._spend(1, 0, depth + 1)
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._value(child, depth + 1) for child in self._children()]
        return self._mapping(depth + 1)

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> Json:
        mapping: Json = {}
        lines: dict[str, int] = {}
        for event in self._children():
            key = _key(self._value(event, depth))
            if key == "<<" and isinstance(event, yaml.ScalarEvent) and not event.style:
                # As in kubectl, and against YAML's own rule, a merge overrides earlier keys.
                mapping |= _merged(self._value(next(self._events), depth))
                continue
            if key.startswith("\xa0") and not getattr(event, "style", None):
                raise ManifestError("bad indentation")
            if key in lines:
                raise ManifestError(_duplicate(key, lines[key]))
            lines[key] = self.line
            mapping[key] = self._value(next(self._events), depth)
        return mapping


def _scalar(event: yaml.ScalarEvent) -> object:
    if event.tag in _RESOLVED_TAGS or (event.tag is None and not event.style):
        return plain_scalar(event.value)
    if event.tag == _TAG + "binary":
        try:
            return base64.b64decode(event.value).decode(errors="replace")
        except ValueError:
            raise ManifestError("a !!binary value must be base64") from None
    return event.value


def _key(value: object) -> str:
    if value is None or isinstance(value, dict | list):
        raise ManifestError("a key must be a string")
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _merged(value: object) -> Json:
    merged: Json = {}
    for source in reversed(value) if isinstance(value, list) else [value]:
        if not isinstance(source, dict):
            raise ManifestError("<< takes a mapping, or a list of mappings")
        merged |= source
    return merged


def _duplicate(key: str, first_line: int) -> str:
    problem = f'duplicate field "{key[:100]}", first given on line {first_line}'
    if key in ("apiVersion", "kind"):
        return f"{problem}; put a line of --- between objects"
    return problem
