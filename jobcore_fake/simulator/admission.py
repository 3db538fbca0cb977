"""Everything that can be held against a Job before it runs."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import frozen

from jobcore import (
    BATCH_JOB,
    JOB,
    JOBS,
    ApiError,
    Job,
    JobState,
    Json,
    Policy,
    RecordEvent,
    sync_job,
)
from jobcore.job import INVALID_ANNOTATION
from jobcore.model.keys import BUILTIN_MANAGER, DEFAULT_MANAGER, PREFIX
from jobcore.validation.custom import problems_with
from jobcore.validation.job_defaults import default_job_spec
from jobcore_fake import FakeCluster
from jobcore_fake.api.job_spec import check_stored_job_spec, stored_job_spec
from jobcore_fake.api.schema import prune
from jobcore_fake.manifests import Manifest, ManifestError, ManifestObject
from jobcore_fake.simulator.bounds import Bounds


@frozen
class AdmittedJob:
    """A Job that a cluster accepts, with the ConfigMaps and Secrets that it can see."""

    job: ManifestObject
    namespace: str
    configuration: tuple[ManifestObject, ...]
    bounds: Bounds

    @property
    def manager(self) -> str | None:
        return self.bounds.spec.get("managedBy")

    async def submit_to(self, cluster: FakeCluster) -> Json:
        for each in self.configuration:
            await cluster.submit(each.body, self.namespace)
        return await cluster.submit(self.job.body, self.namespace)

    def warnings(self) -> Iterator[str]:
        """Where a real cluster would not heed the Job's jobcore.dev/ annotations."""
        title = self.job.title
        if self.job.has_stray_settings:
            yield (
                f"{title}: the {PREFIX} annotations in metadata.annotations have no effect; "
                f"put them in {self.job.path_of('metadata.annotations')}"
            )
        if self.job.resource != JOBS or self.manager == DEFAULT_MANAGER:
            return
        if not any(key.startswith(PREFIX) for key in _annotation_keys(self.job.body)):
            return
        remedy = f"set {self.job.path_of('spec.managedBy')} to {DEFAULT_MANAGER}"
        if self.manager not in (None, BUILTIN_MANAGER):
            remedy += f", or use `jobcore run --managed-by {self.manager}`"
        yield (
            f"{title}: its {PREFIX} annotations are simulated, but on a real cluster jobcore "
            f"would not manage it and they would be ignored; {remedy}"
        )


async def admit(manifest: Manifest, max_pods: int, defaults: Policy) -> list[AdmittedJob]:
    """A plan for each Job, or one ManifestError for all the Jobs that are refused."""
    plans, refusals = [], []
    for job in manifest.jobs:
        try:
            plans.append(await _plan(job, manifest, max_pods, defaults))
        except ManifestError as error:
            refusals.append(str(error))
    if refusals:
        raise ManifestError("\n".join(dict.fromkeys(refusals)))
    return plans


async def _plan(
    job: ManifestObject, manifest: Manifest, max_pods: int, defaults: Policy
) -> AdmittedJob:
    namespace = job.namespace or "default"
    configuration = [each for each in manifest.configuration if each.namespace in ("", namespace)]
    async with FakeCluster(controller=False) as cluster:
        for each in configuration:
            await _submit(cluster, each, namespace)
        stored = await _submit(cluster, job, namespace)
    spec = stored.get("spec", {})
    if job.resource != JOBS and (problems := _batch_job_problems(spec, stored["metadata"]["name"])):
        raise job.refusal(problems)
    read = Job.from_json(stored, kind=JOB if job.resource == JOBS else BATCH_JOB, policy=defaults)
    if read.bad_annotations:
        raise job.refusal([read.bad_annotations.message])
    bounds = Bounds(default_job_spec(spec), read.policy, max_pods)
    if errors := bounds.excess():
        raise job.refusal(list(map(str, errors)), verdict="is too large")
    if faults := _annotations_unfit_for_spec(read):
        raise job.refusal(faults)
    return AdmittedJob(job, namespace, tuple(configuration), bounds)


def _batch_job_problems(spec: Json, name: str) -> list[str]:
    """What the controller would hold against the spec, and the API server against its pods.

    A cluster stores such a BatchJob and lets it wait. A simulation names the mistake at once.
    """
    as_a_job = stored_job_spec(prune(JOBS, {"spec": spec})["spec"])
    of_the_server = map(str, check_stored_job_spec(as_a_job, name))
    return list(dict.fromkeys([*problems_with(spec, name), *of_the_server]))


def _annotations_unfit_for_spec(job: Job) -> list[str]:
    """Settings that contradict the spec, such as an index out of range. A sync finds them."""
    return [
        action.message
        for action in sync_job(JobState(job, pods=(), now=0))
        if isinstance(action, RecordEvent) and action.reason == INVALID_ANNOTATION
    ]


async def _submit(cluster: FakeCluster, obj: ManifestObject, namespace: str) -> Json:
    try:
        return await cluster.submit(obj.body, namespace)
    except ApiError as error:
        causes = error.details.get("causes") or ()
        if error.details.get("kind") == "Namespace":
            problems = [f"metadata.namespace: {cause['message']}" for cause in causes]
        else:
            problems = [f"{cause.get('field')}: {cause['message']}" for cause in causes]
        raise obj.refusal(problems or [error.message]) from None


def _annotation_keys(job: Json) -> Iterator[str]:
    for holder in (job, job["spec"]["template"]):
        yield from holder.get("metadata", {}).get("annotations") or ()
