"""What a replica finds out before it starts, so that a bad set-up costs one clear line.

Once the server has been reached, only a definite "no" stops the start. A check that fails or is
slow is dropped: the controller copes with a flaky server, and reports what it is refused.
"""

from __future__ import annotations

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from jobcore.backend import ApiError, BackendError
from jobcore.cli import CommandError
from jobcore.controller.server_version import minor_of
from jobcore.model.resources import BATCH_JOBS, JOBS, LEASES, Resource
from jobcore.model.wire import Json
from jobcore.runtime.rights import LEASE_RIGHT, Right
from jobcore_k8s.commands.installation import Lease
from jobcore_k8s.commands.shard import Shard
from jobcore_k8s.errors import ErrorPage

if TYPE_CHECKING:
    from jobcore_k8s.backend import KubernetesBackend

T = TypeVar("T")
logger = logging.getLogger(__name__)

_REVIEWS = Resource(
    "authorization.k8s.io", "v1", "selfsubjectaccessreviews", "SelfSubjectAccessReview", False
)
_FIRST_ANSWER_TIMEOUT = 10.0
_CHECK_TIMEOUT = 1.0
# The minor versions in which the JobManagedBy gate appeared, came on by default, and was locked.
MANAGED_BY_SINCE, _DEFAULT_SINCE, _ALWAYS_SINCE = 30, 32, 35
_INSTALL_CRD = "`jobcore manifests --crd | kubectl apply -f -`"
_USE_BATCH_JOBS = (
    f"use BatchJobs instead: {_INSTALL_CRD}, then `jobcore run --resource {BATCH_JOBS}`"
)


class _Question(NamedTuple):
    rule: Right
    verb: str
    namespace: str = ""
    name: str = ""


async def check_cluster(
    backend: KubernetesBackend,
    needed: Sequence[Right],
    lease: Lease | None,
    shard: Shard | None,
    program: str = "jobcore",
) -> None:
    """Raises CommandError or BackendError if a Manager could not do its work."""
    started = backend.clock.monotonic()
    minor = await _minor_version(backend)
    round_trip = backend.clock.monotonic() - started
    runs_jobs = shard is not None and shard.resource == JOBS
    if runs_jobs and minor is not None and minor < MANAGED_BY_SINCE:
        raise CommandError(f"Kubernetes 1.{minor} drops a Job's spec.managedBy; {_USE_BATCH_JOBS}")
    gated = runs_jobs and minor is not None and minor < _ALWAYS_SINCE

    checks: list[asyncio.Task[Any]] = []
    if shard:
        checks.append(asyncio.create_task(_check_resource(backend, shard, minor)))
    if lease:
        checks.append(asyncio.create_task(_check_lease_namespace(backend, lease)))
    gate = asyncio.create_task(_keeps_managed_by(backend, shard)) if shard and gated else None
    rights = {right: asyncio.create_task(_may(backend, right)) for right in _rights(needed, lease)}
    tasks = [*checks, *rights.values(), *filter(None, [gate])]
    try:
        await asyncio.wait(tasks, timeout=_CHECK_TIMEOUT + 2 * round_trip)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    for check in checks:
        _answer(check)
    denied = [right for right, task in rights.items() if _answer(task) is False]
    if not all(right.rule.without_it for right in denied):
        raise CommandError(_describe(denied, program))
    for rule in dict.fromkeys(right.rule for right in denied):
        missing = [right for right in denied if right.rule == rule]
        logger.warning("%s: %s", rule.without_it, _describe(missing, program))
    keeps = _answer(gate) if gate else True
    if keeps is False:
        raise CommandError(
            "this server drops a Job's spec.managedBy; turn its JobManagedBy feature gate on, "
            f"or {_USE_BATCH_JOBS}"
        )
    if keeps is None and minor is not None and minor < _DEFAULT_SINCE:
        logger.warning(
            "Kubernetes 1.%d drops a Job's spec.managedBy unless its JobManagedBy feature gate is "
            "on. If it is off, no Job will be ours; %s",
            minor,
            _USE_BATCH_JOBS,
        )


def _answer(task: asyncio.Task[T]) -> T | None:
    """None for a check that went unanswered."""
    if task.cancelled():
        return None
    try:
        return task.result()
    except BackendError as error:
        if isinstance(error, ApiError) and error.code == 401:
            raise
        logger.debug("A start-up check went unanswered: %s", error)
        return None


async def _minor_version(backend: KubernetesBackend) -> int | None:
    try:
        async with asyncio.timeout(_FIRST_ANSWER_TIMEOUT):
            version = await backend.version()
    except TimeoutError:
        raise CommandError(f"the cluster gave no answer in {_FIRST_ANSWER_TIMEOUT:g} s") from None
    except (ApiError, ErrorPage) as error:  # A gateway may hide /version, and serve the rest.
        if error.code == 401:
            raise
        return None
    return minor_of(version)


async def _check_resource(backend: KubernetesBackend, shard: Shard, minor: int | None) -> None:
    namespace = min(shard.namespaces, default=None)
    try:
        await backend.list(shard.resource, namespace, label_selector=shard.selector, limit=1)
    except ApiError as error:
        if error.code == 404:
            custom = shard.resource == BATCH_JOBS
            cure = f"install its CRD with {_INSTALL_CRD}" if custom else "check the server's URL"
            raise CommandError(f"the cluster does not serve {shard.resource}; {cure}") from error
        if error.code == 400 and shard.selector:
            raise CommandError(f"invalid --selector: {error}") from error
        raise
    except ErrorPage as error:
        if minor is None:  # /version failed too: the URL may not lead to an API server at all.
            raise CommandError(f"{error}; check the server's URL") from error
        raise


async def _check_lease_namespace(backend: KubernetesBackend, lease: Lease) -> None:
    body = {
        "apiVersion": LEASES.api_version,
        "kind": LEASES.kind,
        "metadata": {"name": lease.name},
    }
    try:
        await backend.dry_run(LEASES, lease.namespace, body)
    except ApiError as error:
        if error.code == 404 and error.details.get("kind") == "namespaces":
            raise CommandError(
                f'the lease\'s namespace "{lease.namespace}" does not exist; '
                "create it, or name another with --lease-namespace"
            ) from error
        raise


async def _keeps_managed_by(backend: KubernetesBackend, shard: Shard) -> bool | None:
    """Whether the server stores spec.managedBy, or None if that cannot be told.

    A dry run is certain, but needs the right to create Jobs. Without that right, look for a stored
    Job that has the field.
    """
    namespace = min(shard.namespaces, default=backend.default_namespace)
    if await _may(backend, _Question(Right(JOBS, ()), "create", namespace)):
        job = await backend.dry_run(JOBS, namespace, _probe_job(shard.managed_by))
        return "managedBy" in job["spec"]
    page = await backend.list(JOBS, min(shard.namespaces, default=None), limit=50)
    return any("managedBy" in job["spec"] for job in page["items"]) or None


def _probe_job(managed_by: str) -> Json:
    pod = {"restartPolicy": "Never", "containers": [{"name": "probe", "image": "none"}]}
    return {
        "apiVersion": JOBS.api_version,
        "kind": JOBS.kind,
        "metadata": {"generateName": "jobcore-probe-"},
        "spec": {"managedBy": managed_by, "suspend": True, "template": {"spec": pod}},
    }


def _rights(needed: Sequence[Right], lease: Lease | None) -> Iterator[_Question]:
    for rule in needed:
        # Few clusters enforce the right to a finalizers subresource, and its refusal has a hint.
        for namespace in () if rule.subresource == "finalizers" else rule.namespaces or [""]:
            yield from (_Question(rule, verb, namespace) for verb in rule.verbs)
    if lease:
        for verb in LEASE_RIGHT.verbs:
            yield _Question(
                LEASE_RIGHT, verb, lease.namespace, "" if verb == "create" else lease.name
            )


async def _may(backend: KubernetesBackend, right: _Question) -> bool | None:
    attributes = {
        "verb": right.verb,
        "group": right.rule.resource.group,
        "resource": right.rule.resource.plural,
        "subresource": right.rule.subresource,
        "namespace": right.namespace,
        "name": right.name,
    }
    review = {
        "apiVersion": _REVIEWS.api_version,
        "kind": _REVIEWS.kind,
        "spec": {"resourceAttributes": attributes},
    }
    status = (await backend.dry_run(_REVIEWS, None, review)).get("status") or {}
    allowed: bool | None = status.get("allowed")
    return None if not allowed and status.get("evaluationError") else allowed


def _describe(denied: list[_Question], program: str) -> str:
    verbs: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for rule, verb, namespace, _ in denied:
        verbs[namespace, f"{rule.resource}/{rule.subresource}".rstrip("/")].append(verb)
    places: defaultdict[str, list[str]] = defaultdict(list)
    for (namespace, target), each in verbs.items():
        places[f"{', '.join(each)} {target}"].append(namespace or "all namespaces")
    missing = "; ".join(f"{what} in {', '.join(where)}" for what, where in places.items())
    return f"permission denied: cannot {missing}. `{program} manifests` prints the RBAC needed"
