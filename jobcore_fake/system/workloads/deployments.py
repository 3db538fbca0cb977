"""A Deployment has a ReplicaSet for each of its pod templates, and moves pods to the latest."""

from jobcore import PODS, ApiError, Json
from jobcore.runtime import Client, Reconciler, Watched
from jobcore_fake.api.kinds.workloads import DEPLOYMENTS, REPLICA_SETS
from jobcore_fake.api.store import edited
from jobcore_fake.system.workloads import deployment_sizes as sizes
from jobcore_fake.system.workloads.adoption import Adoption
from jobcore_fake.system.workloads.deployment_status import CREATE_ERROR, DeploymentStatus
from jobcore_fake.system.workloads.pod_index import PodIndex
from jobcore_fake.system.workloads.templates import is_being_terminated, name_hash
from jobcore_fake.system.workloads.wait_list import WaitList

_HASH = "pod-template-hash"
_REVISION = "deployment.kubernetes.io/revision"
_EARLIER_REVISIONS = "deployment.kubernetes.io/revision-history"
_NOT_COPIED = {
    "kubectl.kubernetes.io/last-applied-configuration",
    _REVISION,
    _EARLIER_REVISIONS,
    sizes.DESIRED,
    sizes.MOST,
}


def reconciler() -> Reconciler:
    index = PodIndex("ReplicaSet", lambda pod: None)
    adoption, draining, refused = Adoption(DEPLOYMENTS, REPLICA_SETS), WaitList(), WaitList()

    async def reconcile(deployment: Json, client: Client) -> float | None:
        draining.discard(deployment)
        refused.discard(deployment)
        spec, status = deployment["spec"], DeploymentStatus(deployment, client.clock.now())
        new, old = _split(deployment, await adoption.claim(deployment, client, REPLICA_SETS))
        new = new and await _make_latest(deployment, client, new, old)
        if is_held := spec.get("paused") or sizes.is_rescaled(deployment, new, old):
            changes = sizes.in_proportion(deployment, new, old)
        elif sizes.is_rolling(deployment):
            changes = sizes.rolling(deployment, new, old)
        elif any(sizes.size(rs) or index.of(rs).count(lambda s: not s.ended) for rs in old):
            draining.add(deployment)
            changes = [(rs, 0) for rs in old if sizes.size(rs)]
        else:
            changes = [(new, spec["replicas"])]
        for replica_set, size in changes:
            if replica_set:
                await _resize(deployment, client, replica_set, size)
            elif not await _create(deployment, client, old, size, status):
                refused.add(deployment)

        new, old = _split(deployment, [*client.owned(REPLICA_SETS).values()])
        status.count(new, old)
        delay = None if is_held else status.judge_progress(new, old)
        if spec.get("paused") or status.is_complete:
            await _trim_history(deployment, client, old)
        await client.set_status(**status.fields())
        if new:
            await _show_revision(deployment, client, _revision(new))
        return delay

    return Reconciler(
        DEPLOYMENTS,
        reconcile,
        owns=[REPLICA_SETS],
        watches=[
            Watched(PODS, draining.keys, when=index.note),
            *adoption.watches,
            *refused.for_admission(),
        ],
        indexes=adoption.indexes,
        name="deployment-controller",
    )


def _split(deployment: Json, replica_sets: list[Json]) -> tuple[Json | None, list[Json]]:
    """The ReplicaSet that has the Deployment's template, and the others from the oldest on."""
    ordered = sorted(replica_sets, key=sizes.age_order)
    wanted = _with_hash(deployment["spec"]["template"], "")
    new = next((rs for rs in ordered if _with_hash(rs["spec"]["template"], "") == wanted), None)
    return new, [rs for rs in ordered if rs is not new]


def _with_hash(template: Json, hash: str) -> Json:
    return edited(template, labels=template["metadata"].get("labels", {}) | {_HASH: hash})


def _revision(obj: Json) -> int:
    text = obj["metadata"].get("annotations", {}).get(_REVISION, "")
    return int(text) if text.isdecimal() else 0


def _latest_annotations(deployment: Json, replica_set: Json, old: list[Json]) -> Json:
    """With the Deployment's annotations, and a revision above those of the old ReplicaSets."""
    given = deployment["metadata"].get("annotations", {})
    annotations: Json = replica_set["metadata"].get("annotations", {}) | {
        key: value for key, value in given.items() if key not in _NOT_COPIED
    }
    if _revision(replica_set) < (revision := max(map(_revision, old), default=0) + 1):
        if earlier := [annotations[k] for k in (_EARLIER_REVISIONS, _REVISION) if k in annotations]:
            annotations[_EARLIER_REVISIONS] = ",".join(earlier)
        annotations[_REVISION] = str(revision)
    return annotations


async def _make_latest(deployment: Json, client: Client, new: Json, old: list[Json]) -> Json:
    annotations = _latest_annotations(deployment, new, old)
    seconds = deployment["spec"].get("minReadySeconds")
    if (annotations, seconds) == (
        new["metadata"].get("annotations"),
        new["spec"].get("minReadySeconds"),
    ):
        return new
    changes = {"metadata": {"annotations": annotations}, "spec": {"minReadySeconds": seconds}}
    return await client.patch(REPLICA_SETS, new, changes)


async def _create(
    deployment: Json, client: Client, old: list[Json], size: int, status: DeploymentStatus
) -> bool:
    spec = deployment["spec"]
    hash = name_hash(spec["template"], status.collisions)
    name = f"{deployment['metadata']['name'][: 252 - len(hash)]}-{hash}"
    template, selector = _with_hash(spec["template"], hash), spec["selector"]
    annotations = _latest_annotations(deployment, {"metadata": {}}, old) | sizes.basis(deployment)
    labels = template["metadata"]["labels"]
    body = {
        "metadata": {"name": name, "labels": labels, "annotations": annotations},
        "spec": {
            "replicas": size,
            "minReadySeconds": spec.get("minReadySeconds", 0),
            "selector": selector | {"matchLabels": selector.get("matchLabels", {}) | {_HASH: hash}},
            "template": template,
        },
    }
    try:
        await client.create(REPLICA_SETS, body)
    except ApiError as error:
        if error.reason == "AlreadyExists":
            status.collisions += 1
        elif not is_being_terminated(error):
            message = f'Failed to create new replica set "{name}": {error.message}'
            status.set_progress("False", CREATE_ERROR, message)
            client.event("Warning", CREATE_ERROR, message)
        return False
    status.set_progress("True", "NewReplicaSetCreated", f'Created new replica set "{name}"')
    _announce(client, name, 0, size)
    return True


async def _resize(deployment: Json, client: Client, replica_set: Json, size: int) -> None:
    meta, before, basis = replica_set["metadata"], sizes.size(replica_set), sizes.basis(deployment)
    if size != before or not basis.items() <= meta.get("annotations", {}).items():
        changes = {"metadata": {"annotations": basis}, "spec": {"replicas": size}}
        await client.patch(REPLICA_SETS, replica_set, changes)
        _announce(client, meta["name"], before, size)


def _announce(client: Client, name: str, before: int, after: int) -> None:
    if after != before:
        way = "up" if after > before else "down"
        message = f"Scaled {way} replica set {name} from {before} to {after}"
        client.event("Normal", "ScalingReplicaSet", message)


async def _trim_history(deployment: Json, client: Client, old: list[Json]) -> None:
    kept = [rs for rs in old if "deletionTimestamp" not in rs["metadata"]]
    latest_first = sorted(kept, key=_revision)[::-1]
    for rs in latest_first[deployment["spec"]["revisionHistoryLimit"] :]:
        is_observed = rs["status"].get("observedGeneration") == rs["metadata"]["generation"]
        if is_observed and not sizes.size(rs) and not rs["status"]["replicas"]:
            await client.delete(REPLICA_SETS, rs)


async def _show_revision(deployment: Json, client: Client, revision: int) -> None:
    # Through the status, since any other write of an annotation is a new generation.
    if _revision(deployment) != revision:
        meta = deployment["metadata"]
        changes = {"metadata": {"uid": meta["uid"], "annotations": {_REVISION: str(revision)}}}
        await client.backend.patch(
            DEPLOYMENTS, meta["namespace"], meta["name"], changes, subresource="status"
        )
