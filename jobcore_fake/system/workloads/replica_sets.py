"""A ReplicaSet keeps a number of like pods."""

from heapq import nsmallest

from jobcore import PODS, Json
from jobcore.model.wire import format_time
from jobcore.runtime import Client, Owned, Reconciler, find_condition
from jobcore_fake.api.kinds.workloads import REPLICA_SETS
from jobcore_fake.system.workloads.adoption import Adoption
from jobcore_fake.system.workloads.pod_index import OwnedPod, OwnedPods, PodIndex
from jobcore_fake.system.workloads.templates import BURST, PodControl, pod_from


def reconciler() -> Reconciler:
    index = PodIndex("ReplicaSet", lambda pod: pod["spec"].get("nodeName"))
    adoption, control = Adoption(REPLICA_SETS, PODS), PodControl()

    async def reconcile(replica_set: Json, client: Client) -> float | None:
        pods = index.of(replica_set)
        await adoption.claim_pods(replica_set, client, pods)
        control.refused.discard(replica_set)
        refusal = await _scale(replica_set, client, pods, control)
        return await _report(replica_set, client, pods, refusal)

    return Reconciler(
        REPLICA_SETS,
        reconcile,
        owns=[Owned(PODS, when=index.note)],
        watches=[*adoption.watches, *control.refused.for_admission()],
        indexes=adoption.indexes,
        name="replicaset-controller",
    )


async def _scale(
    replica_set: Json, client: Client, pods: OwnedPods, control: PodControl
) -> str | None:
    """Returns why a pod was refused, if one was."""
    spec = replica_set["spec"]
    missing = spec["replicas"] - pods.count(lambda state: state.active)
    for _ in range(min(missing, BURST)):
        pod = pod_from(spec["template"], replica_set)
        if refusal := await control.create(replica_set, client, pod):
            return refusal

    def worth(pod: OwnedPod) -> tuple[object, ...]:
        progress = pod.slot is not None, pod.state.phase == "Running", pod.state.ready
        crowding = len(pods.by_slot[pod.slot])
        return progress, pod.deletion_cost, -crowding, -pod.ready_since, -pod.restarts, -pod.created

    if missing < 0:
        for extra in nsmallest(-missing, pods.find(lambda state: state.active), key=worth):
            await control.delete(client, extra.name)
    return None


async def _report(
    replica_set: Json, client: Client, pods: OwnedPods, refusal: str | None
) -> float | None:
    """Returns the seconds until another pod is available."""
    spec, now = replica_set["spec"], client.clock.now()
    labels = spec["template"]["metadata"].get("labels", {}).items()
    ready = pods.count(lambda state: state.active and state.ready)
    warming_up = [pod for pod in pods.warming_up(spec, now) if pod.state.active]
    conditions = replica_set["status"].get("conditions", [])
    if not refusal:
        conditions = [each for each in conditions if each["type"] != "ReplicaFailure"]
    elif not find_condition(replica_set, "ReplicaFailure"):
        failure = {"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate"}
        times = {"lastTransitionTime": format_time(now)}
        conditions = [*conditions, failure | times | {"message": refusal}]
    await client.set_status(
        observedGeneration=replica_set["metadata"]["generation"],
        replicas=pods.count(lambda state: state.active),
        fullyLabeledReplicas=pods.count(lambda s: s.active and labels <= s.labels) or None,
        readyReplicas=ready or None,
        availableReplicas=ready - len(warming_up) or None,
        conditions=conditions or None,
    )
    return pods.until_available(spec, now)
