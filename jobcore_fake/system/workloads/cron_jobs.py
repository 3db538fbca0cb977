"""A CronJob creates a Job at each time on its schedule."""

import math
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from jobcore import CRON_JOBS, JOBS, ApiError, Json, how_job_ended
from jobcore.model.wire import format_time, parse_time
from jobcore.runtime import Client, Reconciler
from jobcore_fake.api.kinds.workloads.schedules import Schedule, parse_schedule
from jobcore_fake.system.workloads.templates import is_being_terminated
from jobcore_fake.system.workloads.wait_list import WaitList

_SCHEDULED_AT = "batch.kubernetes.io/cronjob-scheduled-timestamp"
_MOST_MISSED = 100


def reconciler() -> Reconciler:
    refused = WaitList()
    schedules: dict[str, tuple[str, tzinfo]] = {}  # By UID, as last seen.

    async def reconcile(cron_job: Json, client: Client) -> float | None:
        spec, status, now = cron_job["spec"], cron_job["status"], client.clock.now()
        uid, setting = cron_job["metadata"]["uid"], (spec["schedule"], _zone(spec))
        # A new schedule does not make up for the runs that it would have had.
        is_rescheduled, schedules[uid] = schedules.get(uid, setting) != setting, setting
        schedule = _remembering_schedule(*setting)
        refused.discard(cron_job)
        await _follow_jobs(cron_job, client)
        is_due = not (spec["suspend"] or is_rescheduled)
        if is_due and (due := _due_run(cron_job, client, schedule)):
            try:
                await _run(cron_job, client, due)
            except ApiError as error:
                refused.add(cron_job)
                if not is_being_terminated(error):
                    client.event("Warning", "FailedCreate", f"Error creating job: {error.message}")
        await client.set_status(**status | {"active": status["active"] or None})
        if spec["suspend"]:
            return None
        latest, missed = _latest_run(schedule, _last_run(cron_job), now)
        return schedule(latest or (now if missed else _last_run(cron_job))) - now

    return Reconciler(
        CRON_JOBS,
        reconcile,
        owns=[JOBS],
        watches=refused.for_admission(),
        name="cronjob-controller",
    )


@lru_cache(maxsize=256)
def _remembering_schedule(text: str, zone: tzinfo) -> Schedule:
    """Each run takes several reconciles, which all search the calendar from the same times."""
    return lru_cache(maxsize=8)(parse_schedule(text, zone))


async def _follow_jobs(cron_job: Json, client: Client) -> None:
    """Delete the Jobs beyond the history limits, and bring `cron_job["status"]` up to date."""
    spec, status = cron_job["spec"], cron_job["status"]
    active = {each.get("uid"): each for each in status.get("active", ())}
    jobs = [(job, how_job_ended(job)) for job in client.owned(JOBS).values()]
    jobs.sort(
        key=lambda each: (each[0]["status"].get("startTime", "~"), each[0]["metadata"]["name"])
    )
    for succeeded, limit in (
        (True, "successfulJobsHistoryLimit"),
        (False, "failedJobsHistoryLimit"),
    ):
        history = [job for job, ending in jobs if ending and ending.succeeded == succeeded]
        for job in history[: max(0, len(history) - spec[limit])]:
            active.pop(job["metadata"]["uid"], None)
            await _delete(client, job)
    status["active"] = []
    for job, ending in jobs:
        name, reference = job["metadata"]["name"], active.pop(job["metadata"]["uid"], None)
        if reference and ending:
            outcome = "Complete" if ending.succeeded else "Failed"
            message = f"Saw completed job: {name}, condition: {outcome}"
            client.event("Normal", "SawCompletedJob", message)
        elif reference:
            status["active"].append(reference)
        elif not ending:
            message = f"Saw a job that the controller did not create or forgot: {name}"
            client.event("Warning", "UnexpectedJob", message)
        if ending and ending.succeeded and (at := job["status"].get("completionTime")):
            status["lastSuccessfulTime"] = max(at, status.get("lastSuccessfulTime", ""))
    for reference in active.values():
        if client.get(JOBS, reference.get("name", "")):  # It has lost its owner reference.
            status["active"].append(reference)
        else:
            client.event(
                "Normal", "MissingJob", f"Active job went missing: {reference.get('name')}"
            )


def _due_run(cron_job: Json, client: Client, schedule: Schedule) -> float | None:
    """The latest run that has not been started, unless its starting deadline has passed."""
    spec, now = cron_job["spec"], client.clock.now()
    since = max(_last_run(cron_job), now - spec.get("startingDeadlineSeconds", math.inf))
    if schedule(since) == math.inf:
        why = "time difference between two schedules is less than 1 second"
        client.event("Warning", "InvalidSchedule", f"invalid schedule: {spec['schedule']} : {why}")
    due, missed = _latest_run(schedule, since, now)
    if due and missed > _MOST_MISSED:
        advice = "Set or decrease .spec.startingDeadlineSeconds or check clock skew"
        client.event("Warning", "TooManyMissedTimes", f"too many missed start times. {advice}")
    return due


def _latest_run(schedule: Schedule, since: float, now: float) -> tuple[float | None, int]:
    """The last run after `since` and up to now, and about how many there are.

    Like Kubernetes, this takes the first gap between runs for the usual gap, and looks back only
    that far. It may therefore overlook the missed runs of an uneven schedule.
    """
    if (first := schedule(since)) > now:
        return None, 0
    gap = schedule(first) - first
    count = int((now - first) // gap) + 1
    latest, following = None, first if count == 1 else schedule(first + (count - 2) * gap)
    while following <= now:
        latest, following = following, schedule(following)
    return latest, count


async def _run(cron_job: Json, client: Client, due: float) -> None:
    spec, status = cron_job["spec"], cron_job["status"]
    name = f"{cron_job['metadata']['name']}-{int(due // 60)}"
    if any(each.get("name") == name for each in status["active"]):
        return
    if status["active"] and spec["concurrencyPolicy"] == "Forbid":
        why = "prior execution is running and concurrency policy is Forbid"
        client.event("Normal", "JobAlreadyActive", f"Not starting job because {why}")
        return
    while status["active"] and spec["concurrencyPolicy"] == "Replace":
        if earlier := client.get(JOBS, status["active"].pop(0).get("name", "")):
            await _delete(client, earlier)
    if not (job := client.owned(JOBS).get(name)):
        if client.get(JOBS, name):
            return
        job = await client.create(JOBS, _job(spec, name, due))
        client.event("Normal", "SuccessfulCreate", f"Created job {name}")
    identity = {
        key: job["metadata"][key] for key in ("namespace", "name", "uid", "resourceVersion")
    }
    status["active"].append({"apiVersion": job["apiVersion"], "kind": job["kind"], **identity})
    status["lastScheduleTime"] = format_time(due)


def _job(spec: Json, name: str, due: float) -> Json:
    given = spec["jobTemplate"]["metadata"]
    local_time = datetime.fromtimestamp(due, _zone(spec)).isoformat().replace("+00:00", "Z")
    annotations = given.get("annotations", {}) | {_SCHEDULED_AT: local_time}
    metadata = {"name": name, "labels": given.get("labels", {}), "annotations": annotations}
    return {"metadata": metadata, "spec": spec["jobTemplate"]["spec"]}


async def _delete(client: Client, job: Json) -> None:
    if "deletionTimestamp" not in job["metadata"]:
        await client.delete(JOBS, job)
        client.event("Normal", "SuccessfulDelete", f"Deleted job {job['metadata']['name']}")


def _last_run(cron_job: Json) -> float:
    created = cron_job["metadata"]["creationTimestamp"]
    return parse_time(cron_job["status"].get("lastScheduleTime") or created)


def _zone(spec: Json) -> tzinfo:
    return ZoneInfo(spec["timeZone"]) if "timeZone" in spec else UTC
