"""A CronJob's schedule, as Kubernetes reads it.

Python's cron libraries follow Unix cron, which differs: it makes up for a time that daylight saving
skips, runs a repeated time once, reads `*/2` days in another way, and has no `@every`.
"""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from jobcore.model.wire import parse_duration

Schedule: TypeAlias = Callable[[float], float]
"""Gives the first run after a time, or infinity. Times are seconds since the epoch."""

_DESCRIPTORS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_YEARS_SEARCHED = 5
_ANY = -1  # Among a column's values if it has a `*` or `?` with no step.


class _CronColumn(NamedTuple):
    meaning: str
    least: int
    most: int
    names: tuple[str, ...] = ()


_COLUMNS = (
    _CronColumn("minute", 0, 59),
    _CronColumn("hour", 0, 23),
    _CronColumn("day of the month", 1, 31),
    _CronColumn("month", 1, 12, _MONTHS),
    _CronColumn("day of the week", 0, 6, _DAYS),
)


@lru_cache(maxsize=256)
def parse_schedule(text: str, zone: tzinfo = UTC) -> Schedule:
    """Raises ValueError, which says what is wrong."""
    if text.startswith("@every "):
        duration = text.removeprefix("@every ")
        seconds = parse_duration(duration.removeprefix("-"))
        period = 1 if duration.startswith("-") else max(1, int(seconds))
        return lambda time: int(time) + period
    if text.startswith("@") and text not in _DESCRIPTORS:
        raise ValueError(f"must be @every DURATION or one of {', '.join(_DESCRIPTORS)}")
    columns = _DESCRIPTORS.get(text, text).split()
    if len(columns) != len(_COLUMNS):
        raise ValueError(f"expected exactly {len(_COLUMNS)} fields, found {len(columns)}")
    minutes, hours, days, months, weekdays = map(set, map(_values, columns, _COLUMNS))
    combine = all if _ANY in days or _ANY in weekdays else any

    def first_after(time: float) -> float:
        # This walks real time and reads the wall clock. A time that daylight saving skips is
        # therefore never seen, and a time that it repeats is seen twice.
        time = time // 60 * 60 + 60
        last_year = datetime.fromtimestamp(time, zone).year + _YEARS_SEARCHED
        while (wall := datetime.fromtimestamp(time, zone)).year <= last_year:
            is_day = combine((wall.day in days, wall.isoweekday() % 7 in weekdays))
            if not (is_day and wall.month in months):
                time += 3600 * max(1, 22 - wall.hour) - 60 * wall.minute  # A day may be short.
            elif wall.hour not in hours:
                time += 3600 - 60 * wall.minute
            elif wall.minute not in minutes:
                time += 60
            else:
                return time
        return float("inf")

    return first_after


def _values(text: str, column: _CronColumn) -> Iterator[int]:
    """Of a list of `*`, `5` and `1-5`, each with a step such as `/2` or without."""
    meaning, least, most, names = column
    for part in filter(None, text.split(",")):
        span, slash, after_slash = part.lower().partition("/")
        step, ends = _number(after_slash) if slash else 1, span.split("-")
        if is_any := ends[0] in ("*", "?"):
            bounds = [least, most]
        else:
            bounds = [least + names.index(end) if end in names else _number(end) for end in ends]
        first, last = bounds[0], most if slash and len(bounds) == 1 else bounds[-1]
        if step < 1 or len(bounds) > 2 or not least <= first <= last <= most:
            raise ValueError(
                f'"{part}" is not a {meaning}, or a range of them, from {least} to {most}'
            )
        yield from range(first, last + 1, step)
        if is_any and step == 1:
            yield _ANY


def _number(text: str) -> int:
    """Negative, which no column allows, if the text is no number."""
    return int(text) if re.fullmatch(r"\+?[0-9]{1,18}", text) else -1
