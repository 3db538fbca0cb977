"""Reading a Job, its pods and its events from a Backend."""

import re
from collections.abc import AsyncIterator, Collection
from contextlib import suppress

from attrs import evolve

from jobcore.backend import ApiError, Backend, BackendError
from jobcore.backend_wrapper import BackendWrapper
from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.batch_job import BATCH_JOB
from jobcore.model.kind import JOB, JobKind
from jobcore.model.pod import Pod
from jobcore.model.pod_ending import CLOCK_TOLERANCE
from jobcore.model.policy import DEFAULT_POLICY, Policy
from jobcore.model.resources import EVENTS, PODS, Resource
from jobcore.model.wire import Json
from jobcore.pod_events import SLOW_START_SECONDS, read_obstacle
from jobcore.runtime.listing import list_pages
from jobcore.waiting.job_facts import has_spec, is_pod_of

_NAME = re.compile(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?")
_SECONDS_TO_READ_CLOCK = 2


def check_name(what: str, text: str) -> None:
    """Names go into paths and selectors, where any other character would mean something."""
    if not _NAME.fullmatch(text):
        raise ValueError(f"{text!r} is no {what}: use lower-case letters, digits, - and .")


async def find_job(
    backend: Backend,
    name: str,
    namespace: str,
    kind: JobKind | None,
    policy: Policy = DEFAULT_POLICY,
) -> Job:
    """With no `kind`, the name is a Job's, or failing that a BatchJob's."""
    check_name("Job name", name)
    check_name("namespace", namespace)

    async def get(kind: JobKind) -> Job:
        obj = await backend.get(kind.resource, namespace, name)
        return Job.from_json(obj, kind=kind, policy=policy)

    try:
        return await get(kind or JOB)
    except ApiError as error:
        if kind is None and error.code in (403, 404):
            with suppress(ApiError):
                return await get(BATCH_JOB)
        raise


def pod_selector(job: Job) -> str:
    """It only narrows a request: a pod's owner says whether it is the Job's."""
    if has_spec(job):
        return str(job.spec.selector)
    with suppress(Exception):  # The mapping is the user's code.
        if not job.kind.spec(job.source).get("manualSelector"):
            return f"{keys.CONTROLLER_UID}={job.uid}"
    return ""


async def server_lead(backend: Backend) -> float:
    """How far the clock that stamps objects is ahead of ours. It is 0 if that cannot be told."""
    with suppress(BackendError, TimeoutError):
        async with backend.clock.timeout(_SECONDS_TO_READ_CLOCK):
            lead = await BackendWrapper(backend).server_time() - backend.clock.now()
        return lead if abs(lead) > CLOCK_TOLERANCE else 0
    return 0


async def list_all(
    backend: Backend, resource: Resource, namespace: str | None, **selectors: str
) -> AsyncIterator[Json]:
    async for page in list_pages(backend, resource, namespace, **selectors):
        for item in page["items"]:
            yield item


async def list_pods(backend: Backend, job: Job) -> list[Pod]:
    found = list_all(backend, PODS, job.namespace, label_selector=pod_selector(job))
    pods = [Pod.from_json(each) async for each in found]
    return [pod for pod in pods if is_pod_of(job, pod)]


async def explain_slow_start(backend: Backend, pods: Collection[Pod], now: float) -> list[Pod]:
    """One Job's pods. The longest in ContainerCreating gets the obstacle that its events name."""
    slow = (pod for pod in pods if pod.creating and now >= pod.created_at + SLOW_START_SECONDS)
    oldest = min(slow, key=lambda pod: (pod.created_at, pod.name), default=None)
    obstacle = await read_obstacle(backend, oldest) if oldest else None
    return [evolve(pod, obstacle=obstacle) if pod is oldest else pod for pod in pods]


async def list_events(backend: Backend, job: Job) -> list[Json]:
    ours = f"involvedObject.uid={job.uid}"
    return [each async for each in list_all(backend, EVENTS, job.namespace, field_selector=ours)]
