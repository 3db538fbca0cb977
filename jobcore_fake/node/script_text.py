"""Scripts written as YAML, for a file or an annotation. Names are Python's, in camelCase."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any, NoReturn, TypeVar

import attrs
import yaml

from jobcore.kubectl_yaml import Limits, YamlError, line_of, read_yaml
from jobcore.model.wire import parse_duration
from jobcore_fake.node import steps
from jobcore_fake.node.script import Script, Selectors
from jobcore_fake.node.steps import FOREVER, Run, Step

T = TypeVar("T")

LARGEST_SCRIPT = 256 * 1024  # As much as an annotation can hold.
_LIMITS = Limits(mebibytes=10, values=100_000, depth=10)
_NAME = re.compile(r"[a-z0-9]([-.a-z0-9]*[a-z0-9])?")
_SECONDS = re.compile(r"[0-9]{1,9}(\.[0-9]+)?")

_STEPS: dict[str, type] = {
    "run": Run,
    "unready": steps.Unready,
    "outOfMemory": steps.OutOfMemory,
    "evicted": steps.Evicted,
    "nodeDies": steps.NodeDies,
    "startError": steps.StartError,
    "imageError": steps.ImageError,
    "unschedulable": steps.Unschedulable,
    "rejected": steps.Rejected,
    "default": steps.Default,
}
_HANG = "hang"
_SELECTORS = tuple(name for name in Selectors.__annotations__ if name != "where")


class ScriptError(ValueError):
    """The text is no script. The message gives the line and the cause."""


def read_scripts(text: str) -> list[Script]:
    """A list of steps is one script for all containers. With `steps:`, each has its selectors."""
    if len(text) > LARGEST_SCRIPT:
        raise ScriptError(f"larger than the limit of {LARGEST_SCRIPT >> 10} KiB")
    try:
        scripts = [each for found in read_yaml(text, _LIMITS, _document) for each in found]
    except YamlError as error:
        raise ScriptError(str(error)) from None
    if not scripts:
        raise ScriptError("line 1: it has no steps; write some, such as [1, 1, 0]")
    return scripts


def _document(node: yaml.Node) -> list[Script]:
    if not node.value:
        return []
    items = _items(node)
    if any(map(_has_selectors, items)):
        return [_script(item) for item in items]
    return [Script(_steps(node), {})]


def _script(node: yaml.Node) -> Script:
    if not _has_selectors(node):
        _refuse(node, "beside scripts that have selectors, a step goes under `steps:`")
    fields = _fields(node, (*_SELECTORS, "steps"))
    if "steps" not in fields:
        _refuse(node, "`steps:` is missing")
    selectors: Any = {
        name: _value(name, value) for name, value in fields.items() if name != "steps"
    }
    return _built(node, lambda: Script(_steps(fields["steps"]), selectors))


def _steps(node: yaml.Node) -> list[Step]:
    if not node.value:
        _refuse(node, "there are no steps; write some, such as [1, 1, 0]")
    if isinstance(node, yaml.ScalarNode):  # As for --exit-codes: 1,1,0
        return [_word_step(node, word.strip()) for word in node.value.split(",")]
    return [_step(item) for item in _items(node)]


def _step(node: yaml.Node) -> Step:
    if isinstance(node, yaml.ScalarNode):
        return _word_step(node, node.value)
    fields = _fields(node, (*_fields_of(Run), *_STEPS))
    name = next((name for name in fields if name in _STEPS), None)
    if name is None:
        return _step_of(Run, node)
    if len(fields) > 1:
        _refuse(node, f"`{name}` must stand alone, with its fields indented under it")
    return _step_of(_STEPS[name], fields[name])


def _step_of(kind: type, node: yaml.Node) -> Step:
    names, arguments = _fields_of(kind), {}
    step: Step = kind()
    for name, value in (_fields(node, names) if node.value else {}).items():
        arguments[names[name]] = _value(name, value)
        step = _built(value, lambda: kind(**arguments))  # Built per field: an error names its line.
    return step


def _value(name: str, node: yaml.Node) -> object:
    match name:
        case "duration" | "after" | "lasts" | "shutdown":
            return _seconds(name, node)
        case "onSigterm" if node.value == "ignore":
            return None
        case "exitCode" | "onSigterm":
            return _number(node, _text(name, node), name, 255)
        case "index" | "attempt":
            return _number(node, _text(name, node), name, 2**31)
        case "job" | "workload" | "namespace" | "container" | "node":
            if not _NAME.fullmatch(text := _text(name, node)):
                _refuse(node, f"no {name} can be named {text[:40]!r}: use a-z, 0-9, - and .")
        case "labels":
            return {key: _text(key, value) for key, value in _fields(node).items()}
        case "logs" if isinstance(node, yaml.MappingNode):
            timed: dict[float, str] = {}
            for at, lines in node.value:
                if (seconds := _seconds("a time in logs", at)) in timed:
                    _refuse(at, f"the time {at.value} is given twice")
                timed[seconds] = _lines(lines)
            return timed
        case "logs":
            return _lines(node)
    return _text(name, node)


def _lines(node: yaml.Node) -> str:
    return "\n".join(_text("a log line", line) for line in _items(node))


def _items(node: yaml.Node) -> list[yaml.Node]:
    """A single item needs no list around it."""
    return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]


def _fields(node: yaml.Node, known: Iterable[str] | None = None) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        _refuse(node, "expected fields" + (f" such as {', '.join(known)}" if known else ""))
    fields = {}
    for key, value in node.value:
        name = _text("a field's name", key)
        if known is not None and name not in known:
            _refuse(key, f"unknown field {name[:40]!r}: {_advice(name, known)}")
        if name in fields:
            _refuse(key, f"{name[:40]} is given twice")
        fields[name] = value
    return fields


def _has_selectors(node: yaml.Node) -> bool:
    return isinstance(node, yaml.MappingNode) and any(
        key.value in (*_SELECTORS, "steps") for key, _ in node.value
    )


def _fields_of(kind: type) -> dict[str, str]:
    """Python's name for each field, by its name in YAML."""
    return {
        re.sub("_(.)", lambda match: match[1].upper(), field.name): field.name
        for field in attrs.fields(kind)
    }


def _word_step(node: yaml.Node, word: str) -> Step:
    if word == _HANG:
        return Run(duration=FOREVER)
    if word in _STEPS:
        step: Step = _STEPS[word]()
        return step
    if word == "exec":
        _refuse(node, "a script cannot ask for the real command: write `default`, and give --exec")
    if word[:1].isalpha():
        _refuse(node, f"unknown step {word[:40]!r}: {_advice(word, (*_STEPS, _HANG))}")
    return _number(node, word, "an exit code", 255)


def _text(name: str, node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        _refuse(node, f"{name} must be one value; put it in quotes if it has a colon or brackets")
    return "" if node.value == "null" and not node.style else str(node.value)


def _number(node: yaml.Node, text: str, name: str, largest: int) -> int:
    if not (re.fullmatch("[0-9]{1,10}", text) and int(text) <= largest):
        _refuse(node, f"{name} must be a whole number from 0 to {largest}, not {text[:40]!r}")
    return int(text)


def _seconds(name: str, node: yaml.Node) -> float:
    text = _text(name, node)
    if text == "forever":
        return FOREVER
    try:
        return float(text) if _SECONDS.fullmatch(text) else parse_duration(text)
    except ValueError:
        _refuse(
            node, f"{name} must be seconds, a duration such as 1m30s, or forever, not {text[:40]!r}"
        )


def _built(node: yaml.Node, build: Callable[[], T]) -> T:
    try:
        return build()
    except ScriptError:
        raise
    except ValueError as error:
        _refuse(node, str(error)[:200])


def _advice(word: str, known: Iterable[str]) -> str:
    if close := get_close_matches(word[:40], list(known), 1):
        return f"did you mean {close[0]}?"
    return f"use {', '.join(known) or 'none'}"


def _refuse(node: yaml.Node, problem: str) -> NoReturn:
    raise ScriptError(f"line {line_of(node)}: {problem}") from None
