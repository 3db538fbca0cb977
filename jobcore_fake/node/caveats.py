"""What a pod asks for that the fake's nodes do not do, in words for the timeline."""

from __future__ import annotations

from jobcore.model.wire import Json
from jobcore_fake.api.pod_defaults import CONTAINER_LISTS
from jobcore_fake.api.template_cache import once_per_stored
from jobcore_fake.api.validation.pod.probes import PROBES

PREEMPTION = (
    "no pod is preempted: a cluster might evict a pod of lower priority to make room for one that "
    "waits here"
)


@once_per_stored(
    *CONTAINER_LISTS,
    *("affinity", "topologySpreadConstraints", "resourceClaims", "volumes", "hostNetwork"),
)
def caveats_of(spec: Json) -> list[str]:
    containers = [each for field in CONTAINER_LISTS for each in spec.get(field, ())]
    ports = [port for each in containers for port in each.get("ports", ())]
    unfollowed = {
        "podAffinity": spec.get("affinity", {}).get("podAffinity"),
        "podAntiAffinity": spec.get("affinity", {}).get("podAntiAffinity"),
        "topologySpreadConstraints": spec.get("topologySpreadConstraints"),
        "resourceClaims": spec.get("resourceClaims"),
        "hostPort": any(port.get("hostPort") or spec.get("hostNetwork") for port in ports),
        "ephemeral volumes": any("ephemeral" in each for each in spec.get("volumes", ())),
    }
    caveats = [
        f"the scheduler ignores {rule}: a cluster might place the pod elsewhere, or nowhere"
        for rule, is_used in unfollowed.items()
        if is_used
    ]
    if any(probe in each for each in containers for probe in PROBES):
        caveats.append("probes are not run: a container is ready unless its script says Unready")
    if any(each.get("lifecycle") for each in containers):
        caveats.append("postStart and preStop hooks are not run")
    if any("restartPolicy" in each for each in spec["containers"]) or any(
        each.get("restartPolicy", "Always") != "Always" for each in spec.get("initContainers", ())
    ):
        caveats.append(
            "a container's restartPolicy and restartPolicyRules are followed as in Kubernetes "
            "1.35: by default, 1.34 drops them"
        )
    return caveats
