"""jobcore.dev/avoid-failed-nodes: new pods prefer not to land where the Job's pods have failed."""

from collections.abc import Mapping
from typing import Any

from jobcore.job import Job
from jobcore.model.ledger import Ledger
from jobcore.model.pod import Pod
from jobcore.model.wire import Json
from jobcore.sync.tally import TallyBuilder
from jobcore.validation.names import dns_subdomain

NODES_REMEMBERED = 5
_NOTE = "failedNodes"
# The least, so that it outweighs none of the template's own preferences. Alone it loses nothing,
# since the scheduler scales a pod's node affinity scores to the highest among the nodes.
_WEIGHT = 1
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def note_failure(tally: TallyBuilder, pod: Pod) -> None:
    if tally.policy.avoid_failed_nodes and pod.node:
        others = [node for node in _nodes(tally.notes) if node != pod.node]
        tally.notes[_NOTE] = [*others, pod.node][-NODES_REMEMBERED:]


def with_preference(job: Job, ledger: Ledger, pod_spec: Json) -> Json:
    if not (job.policy.avoid_failed_nodes and (nodes := _nodes(ledger.notes))):
        return pod_spec
    # The server takes only one value in a requirement on a field.
    avoid = [{"key": "metadata.name", "operator": "NotIn", "values": [node]} for node in nodes]
    affinity = pod_spec.get("affinity") or {}
    for_nodes = affinity.get("nodeAffinity") or {}
    terms = [
        *(for_nodes.get(_PREFERRED) or ()),
        {"weight": _WEIGHT, "preference": {"matchFields": avoid}},
    ]
    return {**pod_spec, "affinity": {**affinity, "nodeAffinity": {**for_nodes, _PREFERRED: terms}}}


def _nodes(notes: Mapping[str, Any]) -> list[str]:
    stored = notes.get(_NOTE)
    names = stored[-NODES_REMEMBERED:] if isinstance(stored, list) else []
    return [name for name in names if isinstance(name, str) and not dns_subdomain(name)]
