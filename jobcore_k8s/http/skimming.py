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
_read_outline: Callable[[msgspec.Raw], Any] = msgspec.json.Decoder(_Outline).decode


def decode_kept(keeps: Callable[[Json], bool], body: bytes) -> Json:
    try:
        page = _read_page(body)
        kept = [item for item in page["items"] if keeps(_read_outline(item))]
    except Exception:
        # `decode` says what is wrong with a page, and can read a very deep object. An item that
        # `keeps` cannot judge is for the caller to report, and must not cost it the others.
        return decode(body)
    return {**page, "items": [decode(bytes(item)) for item in kept]}
