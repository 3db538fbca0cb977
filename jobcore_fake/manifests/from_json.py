"""JSON text to the values that kubectl would send. Unlike YAML, several may follow in a row."""

import json
import re
from typing import Any

from jobcore import Json
from jobcore.kubectl_yaml import Limits
from jobcore.kubectl_yaml.limits import Budget
from jobcore.kubectl_yaml.scalars import number
from jobcore_fake.manifests.errors import ManifestError

_GAP = re.compile(r"[\s\ufeff]*")
_LONE_SURROGATE = re.compile(r"[\ud800-\udfff]")


def json_documents(text: str, limits: Limits) -> list[Any]:
    """Raises JSONDecodeError for bad syntax, since such text may still be YAML."""
    decoder = json.JSONDecoder(
        object_pairs_hook=_mapping, parse_int=number, parse_float=number, parse_constant=number
    )
    budget, documents, position = Budget(limits), [], 0
    while (gap := _GAP.match(text, position)) and gap.end() < len(text):
        try:
            document, position = decoder.raw_decode(text, gap.end())
        except RecursionError:
            raise ManifestError(limits.too_deep()) from None
        documents.append(_checked(document, budget, 0))
    return documents


def _mapping(pairs: list[tuple[str, object]]) -> Json:
    mapping: Json = {}
    for key, value in pairs:
        if key in mapping:
            raise ManifestError(f'duplicate field "{key[:100]}"')
        mapping[key] = value
    return mapping


def _checked(value: object, budget: Budget, depth: int) -> Any:
    depth += isinstance(value, dict | list)
    budget.spend(1, depth=depth)
    if isinstance(value, dict):
        return {
            _checked(key, budget, depth): _checked(child, budget, depth)
            for key, child in value.items()
        }
    if isinstance(value, list):
        return [_checked(item, budget, depth) for item in value]
    return _LONE_SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value
