"""From the bytes of a file, in whatever encoding, to the Kubernetes objects in it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from jobcore import Json
from jobcore.files import decode
from jobcore_fake.manifests.from_json import json_documents
from jobcore_fake.manifests.from_yaml import yaml_documents
from jobcore_fake.manifests.limits import MAX_BYTES, ManifestError

_JSON_START = re.compile(r'[\s\[]*\{\s*"|\s*\[')
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_BYTE_ORDER_MARKS = re.compile(r"^\ufeff+", re.MULTILINE)  # `cat` leaves them mid-file.


def read_documents(source: bytes | str) -> list[Json]:
    """The objects in YAML or JSON, with Lists opened. Each has an apiVersion and a kind."""
    if len(source) > MAX_BYTES:
        raise ManifestError(f"larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        text = _tidy(decode(source) if isinstance(source, bytes) else source)
    except ValueError as error:
        raise ManifestError(str(error)) from None
    documents = [document for document in _parse(text) if document is not None]
    return [
        obj
        for number, document in enumerate(documents, 1)
        for obj in _objects(document, f"document {number}")
    ]


def _tidy(text: str) -> str:
    text = _BYTE_ORDER_MARKS.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    if found := _CONTROL_CHARACTER.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise ManifestError(
            f"line {line}: the control character U+{ord(found[0]):04X} "
            "is not allowed in YAML or JSON"
        )
    return text


def _parse(text: str) -> list[Any]:
    if not _JSON_START.match(text):
        return yaml_documents(text)
    try:
        return json_documents(text)
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}"
    try:
        return yaml_documents(text)
    except ManifestError:
        if "\n---" in text:
            raise
        raise ManifestError(problem.removesuffix(" at").removesuffix(" starting")) from None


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
