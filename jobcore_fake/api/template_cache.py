"""A Job's pods repeat one template, so whatever follows from a pod spec is worked out once."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

import orjson

from jobcore import Json

T = TypeVar("T")

_TEMPLATES = 64


def once_per_template(work: Callable[[Json], T]) -> Callable[[Json], T]:
    """Cache `work` by pod spec. The hostname is removed first, since it differs within a Job."""

    @lru_cache(maxsize=_TEMPLATES)
    def on_text(text: bytes) -> T:
        return work(orjson.loads(text))

    def on_spec(spec: Json) -> T:
        if "hostname" in spec:
            spec = spec.copy()
            del spec["hostname"]
        return on_text(orjson.dumps(spec))

    return on_spec


def once_per_stored(*fields: str) -> Callable[[Callable[[Json], T]], Callable[[Json], T]]:
    """A quicker cache, for defaulted specs: they share their parts, which nobody changes.

    The function is given only these fields of the spec.
    """

    def decorate(work: Callable[[Json], T]) -> Callable[[Json], T]:
        results: dict[tuple[int, ...], tuple[T, Json]] = {}

        def on_spec(spec: Json) -> T:
            key = tuple(map(id, map(spec.get, fields)))
            if (found := results.get(key)) is None:
                if len(results) >= _TEMPLATES:
                    results.clear()
                # The spec is kept, or another object could take the id of a part.
                found = results[key] = work({f: spec[f] for f in fields if f in spec}), spec
            return found[0]

        return on_spec

    return decorate
