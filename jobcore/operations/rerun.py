"""Running a finished Job again, or only the indexes that did not succeed."""

from contextlib import suppress
from functools import reduce
from operator import or_

from attrs import field, frozen

from jobcore.backend import ApiError, Backend
from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.indexes import NO_INDEXES, IndexSet
from jobcore.model.kind import JobKind
from jobcore.model.policy import Policy
from jobcore.model.wire import Json
from jobcore.operations import lineage
from jobcore.operations.copying import copy_of, longest_name, rerun_names
from jobcore.operations.errors import OperationRefused
from jobcore.operations.manager import is_run_by_jobcore, other_manager
from jobcore.waiting.job_summary import summarize
from jobcore.waiting.lookup import check_name, find_job

_ROOM_FOR_ANNOTATIONS = 256 * 1024  # The API server's limit for all of an object's.
# We cannot see the controller's defaults. Sizes that a ledger holds were within its maximum.
_ANY_GROWTH = Policy(oom_memory_factor=2, oom_memory_max=2**62)


@frozen(kw_only=True)
class Rerun:
    """A new Job: its `name`, the `manifest` that makes it, and the `skipped` indexes."""

    name: str
    manifest: Json = field(repr=False)
    skipped: IndexSet = NO_INDEXES


async def rerun_job(
    backend: Backend,
    name: str,
    namespace: str = "default",
    *,
    kind: JobKind | None = None,
    new_name: str | None = None,
    all_indexes: bool = False,
    managed_by: str | None = None,
    dry_run: bool = False,
) -> Rerun:
    """Create a new Job from a finished one. `dry_run` creates nothing.

    An Indexed Job runs only the indexes that succeeded neither in it nor in an earlier rerun, under
    their true numbers, unless `all_indexes` is set. Only jobcore can do that. To hand it another
    controller's Job, give the name that jobcore runs under as `managed_by`.

    Raises ApiError 404 for no such Job. Raises OperationRefused if the Job is unfinished, if no
    work is left, or if the new Job's controller would run every index. An earlier rerun that is
    unfinished or has been deleted is refused too, unless you give a `new_name`.
    """
    job = await find_job(backend, name, namespace, kind, _ANY_GROWTH)
    if not job.status.outcome and job.spec.suspend:
        raise OperationRefused(f"{_title(job)} is suspended, not finished: resume it, or cancel it")
    if not job.status.outcome:
        raise OperationRefused(f"{_title(job)} is still running: wait for its end, or cancel it")
    if managed_by is not None and job.kind.is_custom:
        raise ValueError(f"only a batch/v1 Job can be given a manager, not {_title(job)}")
    has_failed = job.status.outcome == "Failed"
    earlier = await lineage.other_reruns(backend, job, _ANY_GROWTH) if has_failed else []
    if new_name is None:
        for each in earlier:
            _check_is_finished(each)
    skipped = NO_INDEXES
    if not all_indexes:
        skipped = reduce(or_, map(_succeeded_indexes, [job, *earlier]))
        _check_something_is_left(job, earlier, skipped)
        if new_name is None and (deleted := lineage.deleted_rerun(job, earlier)):
            raise OperationRefused(
                f"{_title(job)} was rerun as {deleted}, which has been deleted and may have "
                "succeeded. To run the same work again, name the new Job (--name)"
            )
    if skipped:
        await _check_controller_can_skip(backend, job, managed_by)
    if new_name is None:
        new_name = await _free_name(backend, job, may_repeat=all_indexes or not has_failed)
    else:
        _check_fits(new_name, job)

    manifest = copy_of(job, new_name, grown=[job, *earlier])
    if has_failed:
        lineage.label_as_rerun(manifest, job)
    if managed_by is not None:
        manifest["spec"]["managedBy"] = managed_by
    if skipped:
        _skip(manifest, skipped)
    if not dry_run:
        created = await backend.create(job.kind.resource, namespace, manifest)
        if skipped and not job.kind.is_custom:
            await _undo_if_manager_was_dropped(backend, job.kind, manifest, created)
        if has_failed:
            await lineage.note_rerun(backend, [job, *earlier], new_name)
    return Rerun(name=new_name, manifest=manifest, skipped=skipped)


def _title(job: Job) -> str:
    return f"{summarize(job).kind} {job.name}"


def _succeeded_indexes(job: Job) -> IndexSet:
    """With those that it was itself told to skip: it may have ended before it stored them."""
    succeeded = job.status.completed_indexes
    if job.spec.indexed:
        with suppress(ValueError):
            inherited = IndexSet.parse(job.settings.get(keys.COMPLETED_INDEXES, "").strip())
            if inherited.stop <= (job.spec.completions or 0):
                succeeded |= inherited
    return succeeded


def _check_something_is_left(job: Job, earlier: list[Job], skipped: IndexSet) -> None:
    if completed := [each for each in earlier if each.status.outcome == "Complete"]:
        what = f"Its rerun {completed[0].name}"
    elif skipped and job.status.outcome == "Complete":
        what = "It"  # The indexes that met a successPolicy would meet the new Job's at once.
    elif skipped and len(skipped) == summarize(job).completions:
        what = "Every index"
    else:
        return
    raise OperationRefused(
        f"{_title(job)} has nothing left to run. {what} succeeded: rerun all (--all)"
    )


async def _check_controller_can_skip(backend: Backend, job: Job, managed_by: str | None) -> None:
    if managed_by == keys.BUILTIN_MANAGER:
        raise OperationRefused("the built-in controller cannot skip indexes: rerun all (--all)")
    if managed_by is None and not await is_run_by_jobcore(backend, job):
        manager = other_manager(job) or "the built-in controller"
        raise OperationRefused(
            f"{_title(job)} was run by {manager}, which cannot skip the indexes that "
            "succeeded. Rerun all (--all), or give the rerun to jobcore "
            f"(--managed-by {keys.DEFAULT_MANAGER})"
        )


async def _free_name(backend: Backend, job: Job, *, may_repeat: bool) -> str:
    names = rerun_names(job)
    while True:
        name = next(names)
        try:
            earlier = await find_job(backend, name, job.namespace, job.kind)
        except ApiError as error:
            if error.code == 404:
                return name
            raise
        _check_is_finished(earlier)
        if not may_repeat and lineage.is_unlabelled_rerun(earlier, job):
            raise OperationRefused(
                f"{_title(earlier)} looks like a rerun of {job.name}, and may have done its work. "
                f"Rerun {name} instead, or name the new Job (--name)"
            )


def _check_is_finished(rerun: Job) -> None:
    """Asking twice must not do the work twice at once."""
    if not rerun.status.outcome:
        raise OperationRefused(
            f"{_title(rerun)} is still running. To run another beside it, name it (--name)"
        )


def _check_fits(name: str, job: Job) -> None:
    check_name("Job name", name)
    if len(name) > longest_name(job):
        raise ValueError(f"the name has {len(name)} characters, and may have {longest_name(job)}")


def _skip(manifest: Json, indexes: IndexSet) -> None:
    annotations = manifest["metadata"].setdefault("annotations", {})
    annotations[keys.COMPLETED_INDEXES] = str(indexes)
    size = sum(len(f"{key}{value}".encode()) for key, value in annotations.items())
    if size > _ROOM_FOR_ANNOTATIONS:
        raise OperationRefused(
            f"with the indexes that succeeded, the annotations would take {size:,} bytes, and "
            f"Kubernetes allows {_ROOM_FOR_ANNOTATIONS:,}: rerun all (--all)"
        )


async def _undo_if_manager_was_dropped(
    backend: Backend, kind: JobKind, manifest: Json, created: Json
) -> None:
    """A server that lacks spec.managedBy drops it, and its own controller would run every index."""
    if manifest["spec"].get("managedBy") and not created["spec"].get("managedBy"):
        meta = created["metadata"]
        options = {"preconditions": {"uid": meta["uid"]}, "propagationPolicy": "Background"}
        await backend.delete(kind.resource, meta["namespace"], meta["name"], options)
        raise OperationRefused(
            f"this cluster has no spec.managedBy, so Job {meta['name']} would have run every "
            "index, and was deleted again. Rerun all (--all)"
        )
