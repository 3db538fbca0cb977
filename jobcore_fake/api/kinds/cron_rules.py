"""What the API server holds against a CronJob, apart from its labels and the Job in it."""

import re
from functools import cache
from zoneinfo import available_timezones

from jobcore import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_not_negative, check_present
from jobcore_fake.api.validation.fields import check_choice

_LONGEST_NAME = 52  # Each of its Jobs gets a suffix of 11 characters.
_COUNTS = ("startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit")
_DESCRIPTORS = ("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly")
_EVERY = re.compile(r"@every [-+]?(0|((\d++\.?\d*+|\.\d++)(ns|us|µs|μs|ms|s|m|h))+)", re.ASCII)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
# A schedule's columns: what each is, its least and greatest value, and names from the least up.
_COLUMNS = (
    ("minute", 0, 59, ()),
    ("hour", 0, 23, ()),
    ("day of the month", 1, 31, ()),
    ("month", 1, 12, _MONTHS),
    ("day of the week", 0, 6, _DAYS),
)
_time_zones = cache(available_timezones)


def check_cron_job(cron_job: Json) -> Errors:
    """For a CronJob whose fields have the right types."""
    metadata, spec = cron_job.get("metadata", {}), cron_job.get("spec", {})
    name = metadata.get("name") or metadata.get("generateName", "") + "xxxxx"
    if len(name) > _LONGEST_NAME:
        detail = f"must be no more than {_LONGEST_NAME} characters"
        yield FieldError.invalid("metadata.name", name, detail)
    yield from check_present(spec, "schedule", "spec")
    if (schedule := spec.get("schedule")) and (problem := _schedule_problem(schedule)):
        yield FieldError.invalid("spec.schedule", schedule, problem)
    # A machine with no time zone database cannot tell.
    if "timeZone" in spec and _time_zones() and spec["timeZone"] not in _time_zones():
        detail = "unknown time zone; use a name such as Europe/Berlin"
        yield FieldError.invalid("spec.timeZone", spec["timeZone"], detail)
    yield from check_choice(spec, "concurrencyPolicy", "spec", ("Allow", "Forbid", "Replace"))
    for field in _COUNTS:
        yield from check_not_negative(spec, field, "spec")
    if "jobTemplate" not in spec:
        yield FieldError.required("spec.jobTemplate")
    job, path = spec.get("jobTemplate", {}).get("spec", {}), "spec.jobTemplate.spec"
    if "selector" in job:
        detail = "`selector` will be auto-generated"
        yield FieldError.invalid(f"{path}.selector", job["selector"], detail)
    if job.get("manualSelector"):
        yield FieldError.unsupported(f"{path}.manualSelector", True, ("nil", "false"))


def _schedule_problem(schedule: str) -> str | None:
    if "TZ" in schedule:
        return "cannot use TZ or CRON_TZ in schedule, use timeZone field instead"
    if schedule.startswith("@"):
        known = schedule in _DESCRIPTORS or _EVERY.fullmatch(schedule)
        return None if known else f"must be @every DURATION or one of {', '.join(_DESCRIPTORS)}"
    columns = schedule.split()
    if len(columns) != len(_COLUMNS):
        return f"expected exactly {len(_COLUMNS)} fields, found {len(columns)}"
    for text, (meaning, least, most, names) in zip(columns, _COLUMNS, strict=True):
        for part in filter(None, text.split(",")):
            if not _is_range(part.lower(), least, most, names):
                return f'"{part}" is not a {meaning}, or a range of them, from {least} to {most}'
    return None


def _is_range(text: str, least: int, most: int, names: tuple[str, ...]) -> bool:
    """`*`, `5` or `1-5`, with a step such as `/2` or without."""
    span, slash, step = text.partition("/")
    if slash and not _number(step):
        return False
    ends = span.split("-")
    if ends[0] in ("*", "?"):
        return True
    values = [least + names.index(end) if end in names else _number(end) for end in ends]
    first, last = values[0], values[-1]
    return len(ends) <= 2 and None not in values and least <= (first or 0) <= (last or 0) <= most


def _number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\+?[0-9]{1,18}", text) else None
