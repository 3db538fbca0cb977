"""From YAML's nodes to the JSON that kubectl makes of them."""

import base64
from typing import Any

import orjson
import yaml

from jobcore.kubectl_yaml.errors import YamlError
from jobcore.kubectl_yaml.scalars import plain_scalar
from jobcore.model.wire import Json

_TAG = "tag:yaml.org,2002:"
_RESOLVED_TAGS = {_TAG + name for name in ("bool", "float", "int", "null")}


def to_json(node: yaml.Node, *, strict: bool = False) -> Any:
    """Of a key that is given twice, the last value counts. `strict` refuses such a key."""
    if isinstance(node, yaml.ScalarNode):
        return _scalar(node)
    if isinstance(node, yaml.SequenceNode):
        return [to_json(item, strict=strict) for item in node.value]
    mapping: Json = {}
    lines: dict[str, int] = {}
    for key_node, value in node.value:
        key = _key(key_node)
        if key == "<<" and not key_node.style:
            # As in kubectl, and against YAML's own rule, a merge overrides earlier keys.
            mapping |= _merged(to_json(value, strict=strict), line_of(key_node))
            continue
        if strict and key in lines:
            raise YamlError(_duplicate(key, lines[key]), line_of(key_node))
        lines[key] = line_of(key_node)
        mapping[key] = to_json(value, strict=strict)
    return mapping


def line_of(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _scalar(node: yaml.ScalarNode) -> object:
    if node.tag in _RESOLVED_TAGS or not (node.tag or node.style):
        try:
            return plain_scalar(node.value)
        except YamlError as error:
            raise YamlError(error.problem, line_of(node)) from None
    if node.tag == _TAG + "binary":
        try:
            return base64.b64decode(node.value).decode(errors="replace")
        except ValueError:
            raise YamlError("a !!binary value must be base64", line_of(node)) from None
    return node.value


def _key(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode) or (key := _scalar(node)) is None:
        raise YamlError("a key must be a string", line_of(node))
    if node.value.startswith("\xa0") and not node.style:
        raise YamlError("bad indentation", line_of(node))
    return key if isinstance(key, str) else orjson.dumps(key).decode()


def _merged(value: object, line: int) -> Json:
    merged: Json = {}
    for source in reversed(value) if isinstance(value, list) else [value]:
        if not isinstance(source, dict):
            raise YamlError("<< takes a mapping, or a list of mappings", line)
        merged |= source
    return merged


def _duplicate(key: str, first_line: int) -> str:
    problem = f'duplicate field "{key[:100]}", first given on line {first_line}'
    if key in ("apiVersion", "kind"):
        return f"{problem}; put a line of --- between objects"
    return problem
