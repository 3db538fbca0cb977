"""Defaults and checks for CronJobs. None is ever run on its schedule."""

import re

from attrs import evolve

from jobcore import Json
from jobcore.validation import FieldError, validate_job_spec
from jobcore.validation.errors import Errors
from jobcore.validation.fields import check_choice, check_not_negative
from jobcore.validation.pod_defaults import default_template_spec, omit_empty

_DEFAULTS: Json = {
    "concurrencyPolicy": "Allow",
    "suspend": False,
    "successfulJobsHistoryLimit": 3,
    "failedJobsHistoryLimit": 1,
}
_LONGEST_NAME = 52  # Its Jobs' names are 11 characters longer, and must fit a label.
_SHORTHAND = re.compile(
    r"@(yearly|annually|monthly|weekly|daily|midnight|hourly|every ([0-9.]+([nuµm]?s|m|h))+)"
)
_TERM = re.compile(r"(?:[*?]|(\w{1,9})(?:-(\w{1,9}))?)(?:/0*[1-9][0-9]*)?", re.ASCII)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
# For each field of a schedule: its values, and their names from the lowest up.
_FIELDS = (
    (range(60), ()),
    (range(24), ()),
    (range(1, 32), ()),
    (range(1, 13), _MONTHS),
    (range(7), _DAYS),
)


def default(cron_job: Json, old: Json | None) -> None:
    spec = cron_job["spec"] = _DEFAULTS | omit_empty(cron_job["spec"])
    job = {"metadata": {}, "spec": {}} | spec.get("jobTemplate", {})
    pod = {"metadata": {}, "spec": {}} | job["spec"].get("template", {})
    pod["spec"] = default_template_spec(pod["spec"])
    spec["jobTemplate"] = job | {"spec": job["spec"] | {"template": pod}}


def check(cron_job: Json, old: Json | None) -> Errors:
    spec, name = cron_job["spec"], cron_job["metadata"].get("name", "")
    if len(name) > _LONGEST_NAME:
        detail = f"must be no more than {_LONGEST_NAME} characters"
        yield FieldError.invalid("metadata.name", name, detail)
    if "schedule" not in spec:
        yield FieldError.required("spec.schedule")
    elif problem := _schedule_problem(spec["schedule"]):
        yield FieldError.invalid("spec.schedule", spec["schedule"], problem)
    yield from check_choice(spec, "concurrencyPolicy", "spec", ("Allow", "Forbid", "Replace"))
    for field in (
        "startingDeadlineSeconds",
        "successfulJobsHistoryLimit",
        "failedJobsHistoryLimit",
    ):
        yield from check_not_negative(spec, field, "spec")
    for error in validate_job_spec(spec["jobTemplate"]["spec"], "job"):
        yield evolve(error, field=f"spec.jobTemplate.{error.field}")


def _schedule_problem(schedule: str) -> str | None:
    if "TZ" in schedule:
        return "cannot use TZ or CRON_TZ in schedule, use timeZone field instead"
    if schedule.startswith("@"):
        return None if _SHORTHAND.fullmatch(schedule) else f"unrecognized descriptor: {schedule}"
    fields = schedule.lower().split()
    if len(fields) != len(_FIELDS):
        return f"expected exactly {len(_FIELDS)} fields, found {len(fields)}"
    for field, (values, names) in zip(fields, _FIELDS, strict=True):
        for term in filter(None, field.split(",")):
            if not _is_within(term, values, names):
                return f"{term} is not a value or range from {values[0]} to {values[-1]}"
    return None


def _is_within(term: str, values: range, names: tuple[str, ...]) -> bool:
    if not (match := _TERM.fullmatch(term)):
        return False
    named = dict(zip(names, values, strict=False))
    ends = [int(end) if end.isdigit() else named.get(end, -1) for end in match.groups() if end]
    return all(end in values for end in ends) and ends == sorted(ends)
