"""Defaults and checks for CronJobs."""

from functools import cache
from zoneinfo import available_timezones

from attrs import evolve

from jobcore import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_not_negative, check_present
from jobcore_fake.api.job_spec import check_stored_job_spec, stored_job_spec
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.kinds.workloads.apps import stored_template
from jobcore_fake.api.kinds.workloads.schedules import parse_schedule
from jobcore_fake.api.schema import as_go_stores
from jobcore_fake.api.served import BUILT_IN
from jobcore_fake.api.validation.fields import check_choice

_DEFAULTS: Json = {
    "concurrencyPolicy": "Allow",
    "suspend": False,
    "successfulJobsHistoryLimit": 3,
    "failedJobsHistoryLimit": 1,
}
_LONGEST_NAME = 52  # Each of its Jobs gets a suffix of 11 characters.
_COUNTS = ("startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit")
_time_zones = cache(available_timezones)


class CronJobKind(Kind):
    served = BUILT_IN["batch/v1 cronjobs"]
    counts_generations = True

    def prepare(self, obj: Json, old: Json | None) -> None:
        stored = as_go_stores(self.resource, obj)
        job = stored["spec"]["jobTemplate"]
        spec = job["spec"] | {"template": stored_template(job["spec"]["template"])}
        if "podFailurePolicy" in spec:
            spec["podFailurePolicy"] = stored_job_spec(spec)["podFailurePolicy"]
        obj["spec"] = _DEFAULTS | stored["spec"] | {"jobTemplate": job | {"spec": spec}}
        obj["status"] = stored["status"]

    def prepare_status(self, obj: Json, status: Json | None, old: Json) -> Json:
        obj["status"] = as_go_stores(self.resource, {"status": status or {}})["status"]
        return obj

    def check(self, obj: Json, old: Json | None) -> Errors:
        yield from check_cron_job(obj)
        # A template's `completions` has no default, and `check_cron_job` has judged its selector.
        given = obj["spec"]["jobTemplate"]["spec"]
        spec = stored_job_spec({"parallelism": 1} | given | {"manualSelector": False})
        for error in check_stored_job_spec(spec, "job"):
            yield evolve(error, field=f"spec.jobTemplate.{error.field}")


def check_cron_job(cron_job: Json) -> Errors:
    """Everything but its labels and the Job in it. Its fields must have the right types."""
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
    try:
        parse_schedule(schedule)
    except ValueError as error:
        return str(error)
    return None
