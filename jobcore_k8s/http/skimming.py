"""Decoding only those items of a list that the caller will keep.

Most pods in a cluster are not ours, and to build and free their dicts would be most of a start.
"""

from collections.abc import Callable
from typing import Any, TypedDict

import msgspec

from jobcore.model.wire import Json
from jobcore_k8s.http.replies import decode


class _MetadataOutline(TypedDict, total=False):
    namespace: Any
    labels: Any
    annotations: Any
    finalizers: Any
    ownerReferences: Any
    deletionTimestamp: Any


class _SpecOutline(TypedDict, total=False):
    managedBy: Any


class _StatusOutline(TypedDict, total=False):
    phase: Any


class _Outline(TypedDict, total=False):
    metadata: _MetadataOutline
    spec: _SpecOutline
    status: _StatusOutline


class _RawPage(TypedDict):
    metadata: Json
    items: list[msgspec.Raw]


_read_page = msgspec.json.Decoder(_RawPage).decode
_read_outline = msgspec.json.Decoder(_Outline).decode


def decode_kept(keeps: Callable[[Json], bool], body: bytes) -> Json:
    try:
        page = _read_page(body)
        outlines: list[Any] = [*map(_read_outline, page["items"])]
    except (msgspec.DecodeError, RecursionError):
        return decode(body)  # It says what is wrong, and can read a very deep object.
    pairs = zip(page["items"], outlines, strict=True)
    return {**page, "items": [decode(bytes(item)) for item, outline in pairs if keeps(outline)]}
