"""Defaults and checks for CronJobs. None is ever run on its schedule."""

from attrs import evolve

from jobcore import Json
from jobcore.validation.errors import Errors
from jobcore_fake.api.job_spec import check_stored_job_spec, stored_job_spec
from jobcore_fake.api.kinds.cron_rules import check_cron_job
from jobcore_fake.api.pod_defaults import default_template_spec, omit_empty

_DEFAULTS: Json = {
    "concurrencyPolicy": "Allow",
    "suspend": False,
    "successfulJobsHistoryLimit": 3,
    "failedJobsHistoryLimit": 1,
}


def default(cron_job: Json, old: Json | None) -> None:
    spec = cron_job["spec"] = _DEFAULTS | omit_empty(cron_job["spec"])
    job = {"metadata": {}, "spec": {}} | spec.get("jobTemplate", {})
    pod = {"metadata": {}, "spec": {}} | job["spec"].get("template", {})
    pod["spec"] = default_template_spec(pod["spec"])
    spec["jobTemplate"] = job | {"spec": job["spec"] | {"template": pod}}


def check(cron_job: Json, old: Json | None) -> Errors:
    yield from check_cron_job(cron_job)
    spec = stored_job_spec(cron_job["spec"]["jobTemplate"]["spec"])
    for error in check_stored_job_spec(spec, "job"):
        yield evolve(error, field=f"spec.jobTemplate.{error.field}")
