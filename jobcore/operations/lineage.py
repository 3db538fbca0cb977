"""Finding the earlier reruns of a failed Job, so that the next one repeats none of their work.

Each rerun has a label that names the first Job. A rerun may be deleted, as by its TTL, so the Job
that it was made from also has an annotation that names it.
"""

from contextlib import suppress

from jobcore.backend import ApiError, Backend
from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.policy import Policy
from jobcore.model.wire import Json, parse_time
from jobcore.waiting.lookup import list_all


async def other_reruns(backend: Backend, job: Job, policy: Policy) -> list[Job]:
    """The reruns whose results this Job does not know: those that had not ended at its creation."""
    selector = f"{keys.RERUN_OF}={_first_uid(job)}"
    found = list_all(backend, job.kind.resource, job.namespace, label_selector=selector)
    reruns = [Job.from_json(obj, kind=job.kind, policy=policy) async for obj in found]
    return [each for each in reruns if each.uid != job.uid and not _ended_before(each, job)]


def is_unlabelled_rerun(namesake: Job, job: Job) -> bool:
    """Whether a Job with a rerun's name may have done this one's work, with no label to say so."""
    is_labelled = keys.RERUN_OF in (namesake.source["metadata"].get("labels") or {})
    return not is_labelled and _created(namesake) >= _created(job)


def _ended_before(rerun: Job, job: Job) -> bool:
    ending = rerun.status.outcome and rerun.status.condition(rerun.status.outcome)
    if not ending or _created(rerun) >= _created(job):
        return False
    return (ending.changed_at or 0) <= _created(job)


def _created(job: Job) -> float:
    return parse_time(job.source["metadata"]["creationTimestamp"])


def deleted_rerun(job: Job, reruns: list[Job]) -> str | None:
    """The name of a rerun that has gone, and has taken the record of its results with it."""
    named = (each.annotations.get(keys.LAST_RERUN) for each in (job, *reruns))
    present = {each.name for each in (job, *reruns)}
    return next((name for name in named if name and name not in present), None)


def label_as_rerun(manifest: Json, job: Job) -> None:
    manifest["metadata"].setdefault("labels", {})[keys.RERUN_OF] = _first_uid(job)


async def note_rerun(backend: Backend, jobs: list[Job], name: str) -> None:
    for job in jobs:
        patch = {"metadata": {"uid": job.uid, "annotations": {keys.LAST_RERUN: name}}}
        with suppress(ApiError):  # The rerun exists, and its label tells for as long as it does.
            await backend.patch(job.kind.resource, job.namespace, job.name, patch)


def _first_uid(job: Job) -> str:
    stated: str = (job.source["metadata"].get("labels") or {}).get(keys.RERUN_OF, "")
    return stated or job.uid
