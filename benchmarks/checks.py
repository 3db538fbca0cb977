"""A figure from a run that went wrong is worth nothing."""

import sys
from collections.abc import Callable

from jobcore_bench import BadRun


def check(what: str, seen: object, expected: object) -> None:
    if seen != expected:
        raise BadRun(f"{what}: expected {expected}, but found {seen}")


def first_right(case: str, measure: Callable[[], dict[str, float]], retries: int):
    """The figures of the first run whose counts are right. Each wrong run is reported."""
    for _ in range(retries):
        try:
            return measure()
        except BadRun as error:
            print(f"Discarding a run of {case}: {error}", file=sys.stderr)
    return measure()
