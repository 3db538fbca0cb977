"""The claims of a StatefulSet's pods. The garbage collector carries out the retention policy."""

from jobcore import PODS, ApiError, Json
from jobcore.runtime import Client, owned_by
from jobcore.runtime.objects import controller_reference
from jobcore_fake.api import CLAIMS
from jobcore_fake.api.kinds.workloads.stateful_sets import RETENTION, claim_names
from jobcore_fake.api.store import edited
from jobcore_fake.system.workloads.pod_index import OwnedPods


async def create_missing(stateful_set: Json, client: Client, pod_name: str) -> None:
    """Raises ApiError if a claim is refused, or is being deleted."""
    spec, keeper = stateful_set["spec"], _keeper(stateful_set)
    user = f"Pod {pod_name} in StatefulSet {stateful_set['metadata']['name']}"
    for template, volume in zip(
        spec.get("volumeClaimTemplates", ()), claim_names(spec), strict=True
    ):
        name = f"{volume}-{pod_name}"
        if existing := client.get(CLAIMS, name):
            if "deletionTimestamp" in existing["metadata"]:
                raise ApiError(409, "Conflict", f"pvc {name} is being deleted")
            await _set_owner(stateful_set, client, existing, pod_name, keeper)
            continue
        labels = template["metadata"].get("labels", {}) | spec["selector"].get("matchLabels", {})
        claim = edited(template, name=name, namespace=None, labels=labels)
        try:
            await client.create(CLAIMS, owned_by(claim, keeper) if keeper else claim)
        except ApiError as error:
            message = f"create Claim {name} for {user} failed error: {error.message}"
            client.event("Warning", "FailedCreate", message)
            why = f"failed to create PVC {name}: {error.message}"
            raise ApiError(error.code, error.reason, why, error.details) from None
        client.event("Normal", "SuccessfulCreate", f"create Claim {name} {user} success")


async def follow_policy(stateful_set: Json, client: Client, pods: OwnedPods, kept: range) -> None:
    """Give each claim the owner with which it is to be deleted. `kept` are the ordinals to stay."""
    spec = stateful_set["spec"]
    for pod in pods.find(lambda _: True):
        goes_with_pod = pod.slot not in kept and spec[RETENTION]["whenScaled"] == "Delete"
        owner = client.get(PODS, pod.name) if goes_with_pod else _keeper(stateful_set)
        claims = filter(None, (client.get(CLAIMS, f"{v}-{pod.name}") for v in claim_names(spec)))
        changed = [await _set_owner(stateful_set, client, c, pod.name, owner) for c in claims]
        if any(changed) and pod.slot in kept:
            message = f"update Pod {pod.name} in StatefulSet {stateful_set['metadata']['name']}"
            client.event("Normal", "SuccessfulUpdate", f"{message} successful")


def _keeper(stateful_set: Json) -> Json | None:
    return stateful_set if stateful_set["spec"][RETENTION]["whenDeleted"] == "Delete" else None


async def _set_owner(
    stateful_set: Json, client: Client, claim: Json, pod_name: str, owner: Json | None
) -> bool:
    """Returns whether that changed the claim."""
    ours = ("StatefulSet", stateful_set["metadata"]["name"]), ("Pod", pod_name)
    references = claim["metadata"].get("ownerReferences", ())
    others = [each for each in references if (each["kind"], each["name"]) not in ours]
    changed = edited(claim, ownerReferences=others)
    if owner and not controller_reference(changed):
        changed = owned_by(changed, owner)
    if changed != claim:
        await client.replace(CLAIMS, changed)
    return changed != claim
