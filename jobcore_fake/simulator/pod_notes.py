"""What the recovery rules change about a pod, which a cluster's timeline leaves out."""

from __future__ import annotations

from collections.abc import Iterator

from jobcore import Json


class PodNotes:
    """A pod's node is named only if there is a choice, and its memory only once it has grown."""

    def __init__(self, several_nodes: bool) -> None:
        self._several_nodes = several_nodes
        self._first_limits: dict[str, str] | None = None

    def on_write(self, old: Json | None, new: Json | None) -> Iterator[str]:
        if old is None and new:
            yield from self._grown_memory(new["spec"])
        elif old and new and self._several_nodes and "nodeName" not in old["spec"]:
            if node := new["spec"].get("nodeName"):
                yield f"placed on node {node}"
        elif old and new is None and _may_still_run(old):
            yield f"removed, though node {old['spec']['nodeName']} never reported its end"

    def _grown_memory(self, spec: Json) -> Iterator[str]:
        limits = {
            container["name"]: container["resources"].get("limits", {}).get("memory")
            for container in (*spec.get("initContainers", ()), *spec["containers"])
        }
        first = self._first_limits = self._first_limits or limits
        for name, limit in limits.items():
            if limit != first[name]:
                yield f"container {name} has a memory limit of {limit}, up from {first[name]}"


def _may_still_run(pod: Json) -> bool:
    return "nodeName" in pod["spec"] and pod["status"].get("phase") not in ("Succeeded", "Failed")
