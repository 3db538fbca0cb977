"""What a pod that cannot start is waiting for, and what the test's author can do about it."""

from __future__ import annotations

from attrs import frozen

from jobcore_fake.node.demand import demand_of
from jobcore_fake.node.host import Host
from jobcore_fake.node.references import missing_from_environment, missing_from_volumes
from jobcore_fake.node.scheduler import NoNode
from jobcore_fake.node.state import PodState


@frozen
class Obstacle:
    cause: str
    cure: str


def find_obstacle(host: Host, state: PodState) -> Obstacle | None:
    """None for a pod that runs, or that only its script holds up."""
    pod = state.pod
    if state.over:
        return None
    if not state.placement:
        if name := pod["spec"].get("nodeName"):
            return Obstacle(f"there is no node {name}", f'call set_node("{name}")')
        if host.scheduler.is_due(pod):
            found = host.scheduler.find_node(pod, demand_of(pod["spec"]))
            return Obstacle(found.message, found.cure) if isinstance(found, NoNode) else None
        return None
    missing = [] if state.mounted else missing_from_volumes(host.api, pod)
    for container in state.containers:
        if container.waiting and container.waiting["reason"] == "CreateContainerConfigError":
            missing += missing_from_environment(host.api, pod, container.spec)
    cures = dict.fromkeys(each.cure for each in missing)
    return Obstacle(missing[0].message, " and ".join(cures)) if missing else None
