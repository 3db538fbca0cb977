"""JSON objects that are compared by identity, which is what makes a state cheap to hash."""

from functools import cache

import orjson

_CACHES = []


class Document:
    """Equal objects are one Document. Its version stands for its content, not for its age."""

    __slots__ = ("json", "name", "version")

    def __init__(self, json, version):
        self.json, self.version = json, version
        self.name = json["metadata"]["name"]

    def as_served(self):
        return {**self.json, "metadata": {**self.json["metadata"], "resourceVersion": self.version}}


def remembered(function):
    """Cache a pure function for the length of one search."""
    _CACHES.append(cached := cache(function))
    return cached


def forget_everything():
    for cached in _CACHES:
        cached.cache_clear()


def document(json):
    return _document(orjson.dumps(json, option=orjson.OPT_SORT_KEYS))


@remembered
def _document(text):
    return Document(orjson.loads(text), str(_document.cache_info().misses))


def merged(obj, patch):
    """A JSON merge patch: None removes a key."""
    if not isinstance(patch, dict):
        return patch
    changed = {key: merged((obj or {}).get(key), value) for key, value in patch.items()}
    return {key: value for key, value in {**(obj or {}), **changed}.items() if value is not None}
