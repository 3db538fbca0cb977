"""Finding the earlier reruns of a failed Job, so that the next one repeats none of their work.

Each rerun has a label that names the first Job. A rerun may be deleted, as by its TTL, so the Job
that it was made from also has an annotation that names it.
"""

from contextlib import suppress

from jobcore.backend import ApiError, Backend
from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.policy import Policy
from jobcore.model.wire import Json
from jobcore.waiting.lookup import list_all


async def later_reruns(backend: Backend, job: Job, policy: Policy) -> list[Job]:
    """The reruns that have been made since this Job, of it or of the Job that it is a rerun of."""
    selector = f"{keys.RERUN_OF}={_first_uid(job)}"
    found = list_all(backend, job.kind.resource, job.namespace, label_selector=selector)
    created = job.source["metadata"]["creationTimestamp"]
    return [
        Job.from_json(obj, kind=job.kind, policy=policy)
        async for obj in found
        if obj["metadata"]["uid"] != job.uid and obj["metadata"]["creationTimestamp"] >= created
    ]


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
