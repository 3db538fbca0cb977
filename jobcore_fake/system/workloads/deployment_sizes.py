"""The next sizes of a Deployment's ReplicaSets. `new` has its template, and `old` are the rest."""

from typing import TypeAlias

from jobcore import Json
from jobcore_fake.api.kinds.workloads.rolling_updates import number_in, pods_in

# The Deployment's replicas when a ReplicaSet was last sized, and the same with the surge.
DESIRED = "deployment.kubernetes.io/desired-replicas"
MOST = "deployment.kubernetes.io/max-replicas"

Sizes: TypeAlias = list[tuple[Json | None, int]]
"""ReplicaSets with their next sizes. None stands for a new ReplicaSet that is yet to be created."""


def size(replica_set: Json | None) -> int:
    return int(replica_set["spec"]["replicas"]) if replica_set else 0


def age_order(replica_set: Json) -> tuple[str, str]:
    return replica_set["metadata"]["creationTimestamp"], replica_set["metadata"]["name"]


def is_rolling(deployment: Json) -> bool:
    return "rollingUpdate" in deployment["spec"]["strategy"]


def most_pods(deployment: Json) -> int:
    return size(deployment) + _allowance(deployment, "maxSurge")


def fewest_available(deployment: Json) -> int:
    unavailable = _allowance(deployment, "maxUnavailable")
    if is_rolling(deployment) and not unavailable and not _allowance(deployment, "maxSurge"):
        unavailable = 1  # Rounding must not leave a rollout without room to move.
    return max(0, size(deployment) - unavailable)


def basis(deployment: Json) -> Json:
    """The annotations of a ReplicaSet that has been sized for this Deployment."""
    return {DESIRED: str(size(deployment)), MOST: str(most_pods(deployment))}


def is_rescaled(deployment: Json, new: Json | None, old: list[Json]) -> bool:
    wanted = size(deployment)
    return any(_noted(rs, DESIRED, wanted) != wanted for rs in _active(new, old))


def rolling(deployment: Json, new: Json | None, old: list[Json]) -> Sizes:
    """One step of a rolling update."""
    total = size(new) + sum(map(size, old))
    grown = min(size(deployment), size(new) + max(0, most_pods(deployment) - total))
    if new is None or grown != size(new):
        return [(new, grown)]
    old = _active(None, old)
    spare = total - fewest_available(deployment) - (size(new) - _available(new))
    if spare <= 0 or any(_available(rs) > size(rs) for rs in old):
        return []
    # Unavailable pods go first, since that costs nothing. Available pods go while enough remain.
    spare_available = sum(map(_available, [new, *old])) - fewest_available(deployment)
    changes: Sizes = []
    for rs in old:
        unavailable = min(spare, size(rs) - _available(rs))
        available = max(0, min(spare_available, size(rs) - unavailable))
        spare, spare_available = spare - unavailable, spare_available - available
        if unavailable or available:
            changes.append((rs, size(rs) - unavailable - available))
    return changes


def in_proportion(deployment: Json, new: Json | None, old: list[Json]) -> Sizes:
    """Follow a change of `replicas` without taking the rollout any further."""
    wanted, active = size(deployment), _active(new, old)
    if len(active) < 2:
        return [(rs, wanted) for rs in (active or ([new] if new else old[-1:]))]
    if new and size(new) == _available(new) == _noted(new, DESIRED, -1) == wanted:
        return [(rs, 0) for rs in _active(None, old)]
    most = most_pods(deployment) if wanted else 0
    left = change = most - sum(map(size, active))
    active.sort(key=age_order, reverse=change > 0)
    active.sort(key=size, reverse=True)
    shares = []
    for rs in active:
        earlier_most = _noted(rs, MOST, 0) or deployment["status"].get("replicas") or most or 1
        fair = int(size(rs) * most / earlier_most + 0.5) - size(rs)
        shares.append(left and (min(fair, left) if change > 0 else max(fair, left)))
        left -= shares[-1]
    shares[0] += left
    return [(rs, max(0, size(rs) + share)) for rs, share in zip(active, shares, strict=True)]


def _allowance(deployment: Json, field: str) -> int:
    amount = deployment["spec"]["strategy"].get("rollingUpdate", {}).get(field, 0)
    return pods_in(amount, size(deployment), round_up=field == "maxSurge")


def _active(new: Json | None, old: list[Json]) -> list[Json]:
    return [rs for rs in (*old, new) if rs and size(rs)]


def _available(replica_set: Json) -> int:
    return int(replica_set["status"].get("availableReplicas", 0))


def _noted(replica_set: Json, key: str, otherwise: int) -> int:
    text = replica_set["metadata"].get("annotations", {}).get(key)
    return number_in(text) if text else otherwise
