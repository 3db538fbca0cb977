"""From the bytes of a file of YAML or JSON to the Kubernetes objects in it."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from jobcore import Json
from jobcore.files import decode
from jobcore.kubectl_yaml import Limits, YamlError, line_of, read_yaml, to_json
from jobcore_fake.manifests.errors import ManifestError
from jobcore_fake.manifests.from_json import json_documents

MAX_BYTES = 4 * 2**20
_LIMITS = Limits(mebibytes=MAX_BYTES >> 20, values=250_000, depth=100)
_JSON_START = re.compile(r'\ufeff*\s*(\{\s*"|\[)')


def read_documents(source: bytes | str) -> list[Json]:
    """The objects in YAML or JSON, with Lists opened. Each has an apiVersion and a kind."""
    if len(source) > MAX_BYTES:
        raise ManifestError(f"larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        parsed = _parse(decode(source) if isinstance(source, bytes) else source)
    except ValueError as error:
        raise ManifestError(str(error)) from None
    documents = [document for document in parsed if document is not None]
    return [
        obj
        for number, document in enumerate(documents, 1)
        for obj in _objects(document, f"document {number}")
    ]


def _parse(text: str) -> list[Any]:
    """As in kubectl, text that starts like JSON may still be YAML."""
    if not _JSON_START.match(text):
        return read_yaml(text, _LIMITS, _document)
    try:
        return json_documents(text, _LIMITS)
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}"
    try:
        return read_yaml(text, _LIMITS, _document)
    except YamlError:
        if "\n---" in text:
            raise
        raise ManifestError(problem.removesuffix(" at").removesuffix(" starting")) from None


def _document(node: yaml.Node) -> object:
    document = to_json(node, strict=True)
    if not isinstance(document, dict | list | None):
        raise YamlError("found text in place of an object with apiVersion and kind", line_of(node))
    return document


def _objects(value: object, where: str) -> Iterator[Json]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _objects(item, f"{where}[{index}]")
        return
    if not isinstance(value, dict):
        raise ManifestError(f"{where}: must be a Kubernetes object, with apiVersion and kind")
    for field, example in (("apiVersion", "batch/v1"), ("kind", "Job")):
        if not value.get(field) or not isinstance(value[field], str):
            found = ", ".join(key[:40] for key in list(value)[:8]) or "none"
            raise ManifestError(
                f"{where}: {field}: Required value: a string such as {example} "
                f"(fields found: {found})"
            )
    if value["kind"] == "List" or (value["kind"].endswith("List") and "items" in value):
        yield from _items(value, where)
    else:
        yield value


def _items(listing: Json, where: str) -> Iterator[Json]:
    items = listing.get("items") or []
    if not isinstance(items, list):
        raise ManifestError(f"{where}: items: must be a list of objects")
    # The items of a server's JobList do not repeat their type.
    kind = listing["kind"].removesuffix("List")
    implied = {"apiVersion": listing["apiVersion"], "kind": kind} if kind else {}
    for index, item in enumerate(items):
        typed = implied | item if isinstance(item, dict) else item
        yield from _objects(typed, f"{where}: items[{index}]")
