"""A DaemonSet keeps one pod on each node that suits its template."""

from itertools import islice

from attrs import Factory, define

from jobcore import NODES, PODS, Json
from jobcore.runtime import Client, ExponentialBackoff, Owned, Reconciler, Watched
from jobcore_fake.api.kinds.workloads import DAEMON_SETS
from jobcore_fake.api.kinds.workloads.daemon_sets import TEMPLATE_GENERATION
from jobcore_fake.api.kinds.workloads.rolling_updates import pods_in
from jobcore_fake.system.workloads.adoption import Adoption
from jobcore_fake.system.workloads.daemon_nodes import DaemonNodes, Placements, node_of, pinned_to
from jobcore_fake.system.workloads.pod_index import (
    REVISION_HASH,
    OwnedPod,
    OwnedPods,
    PodIndex,
    StateTest,
)
from jobcore_fake.system.workloads.revisions import REVISIONS, record_template, trim
from jobcore_fake.system.workloads.templates import PodControl, pod_from


def reconciler() -> Reconciler:
    index, placements = PodIndex("DaemonSet", node_of), Placements()
    adoption, control = Adoption(DAEMON_SETS, PODS, REVISIONS), PodControl()
    backoff, next_tries = ExponentialBackoff(1, 900), dict[tuple[str, str], float]()

    async def reconcile(daemon_set: Json, client: Client) -> float | None:
        meta, spec, now = daemon_set["metadata"], daemon_set["spec"], client.clock.now()
        pods = index.of(daemon_set)
        await adoption.claim_pods(daemon_set, client, pods)
        history = await adoption.claim(daemon_set, client, REVISIONS)
        revision = _hash(await record_template(daemon_set, client, history, REVISION_HASH))
        daemons = _Daemons(spec, pods, placements.of(daemon_set, client), revision, now)
        daemons.plan()

        control.refused.discard(daemon_set)
        labels = {
            REVISION_HASH: revision,
            "pod-template-generation": meta["annotations"][TEMPLATE_GENERATION],
        }
        for node in daemons.to_create:
            pod = pod_from(pinned_to(node, spec["template"]), daemon_set, labels)
            if await control.create(daemon_set, client, pod):
                break
        for name in daemons.to_delete:
            await control.delete(client, name)
        delays = []
        for ended in pods.find(lambda state: state.ended and not state.terminating):
            # A node that rejects the pod would otherwise get a new one at once, for ever.
            key = f"{meta['uid']} {meta['generation']}", ended.slot
            if (delay := next_tries.get(key, now) - now) > 0:
                delays.append(delay)
                continue
            next_tries[key] = now + backoff.delay(key)
            _report_end(client, meta["namespace"], ended)
            await control.delete(client, ended.name)

        await client.set_status(observedGeneration=meta["generation"], **daemons.counts())
        old = [each for each in history if _hash(each) != revision]
        unused = [each for each in old if _hash(each) not in pods.revisions()]
        await trim(client, unused, len(old) - spec["revisionHistoryLimit"])
        return min(filter(None, [*delays, pods.until_available(spec, now)]), default=None)

    return Reconciler(
        DAEMON_SETS,
        reconcile,
        owns=[Owned(PODS, when=index.note), REVISIONS],
        watches=[
            Watched(NODES, adoption.owners.keys, when=placements.note),
            *adoption.watches,
            *control.refused.for_admission(),
        ],
        indexes=adoption.indexes,
        name="daemonset-controller",
    )


@define
class _Daemons:
    """`plan` names the nodes that are to get a pod, and the pods that are to be deleted."""

    spec: Json
    pods: OwnedPods
    nodes: DaemonNodes
    revision: str
    now: float
    to_create: list[str] = Factory(list)
    to_delete: list[str] = Factory(list)

    def plan(self) -> None:
        pods, wanted = self.pods, self.nodes.wanted
        strategy = self.spec["updateStrategy"]
        rolling = strategy["rollingUpdate"] if strategy["type"] == "RollingUpdate" else {}
        surge, unavailable = (
            pods_in(rolling.get(field, 0), len(wanted), round_up=True)
            for field in ("maxSurge", "maxUnavailable")
        )
        # Any other node has one available pod, and needs nothing but its turn in a rollout.
        down = pods.find(lambda state: not (state.active and state.ready))
        unsettled = self._odd_nodes() | {
            p.slot for p in down + pods.warming_up(self.spec, self.now)
        }
        in_flux = sum(self._settle(node, bool(rolling), bool(surge)) for node in sorted(unsettled))
        if (room := (surge or unavailable) - in_flux) > 0:
            outdated = pods.find(lambda state: state.revision != self.revision)
            for pod in islice((pod for pod in outdated if pod.slot not in unsettled), room):
                if surge:
                    self.to_create.append(pod.slot)
                else:
                    self.to_delete.append(pod.name)

    def counts(self) -> Json:
        pods, wanted = self.pods, self.nodes.wanted
        # Only the oldest pod of a wanted node counts.
        uncounted = {
            pod.name: pod
            for node in self._odd_nodes()
            for pod in self._pods_on(node)[node in wanted :]
        }

        def count(test: StateTest) -> int:
            return pods.count(test) - sum(bool(test(pod.state)) for pod in uncounted.values())

        ready = count(lambda state: state.ready)
        warming_up = [
            pod for pod in pods.warming_up(self.spec, self.now) if pod.name not in uncounted
        ]
        available = ready - len(warming_up)
        return {
            "desiredNumberScheduled": len(wanted),
            "currentNumberScheduled": count(lambda _: True),
            "numberMisscheduled": len((pods.by_slot.keys() - wanted) & self.nodes.existing),
            "numberReady": ready,
            "numberAvailable": available or None,
            "numberUnavailable": len(wanted) - available or None,
            "updatedNumberScheduled": count(lambda state: state.revision == self.revision) or None,
        }

    def _settle(self, node: str, is_rolling: bool, surges: bool) -> bool:
        """Plan for one node, and say whether it uses up the rollout's allowance."""
        present = self._pods_on(node)
        active = [pod for pod in present if pod.state.active]
        if node not in self.nodes.tolerable:
            self.to_delete += [pod.name for pod in active]
            return False
        new = next((pod for pod in active if pod.state.revision == self.revision), None)
        old = next((pod for pod in active if pod.state.revision != self.revision), None)
        kept = [new, old] if surges else active[:1]
        self.to_delete += [pod.name for pod in active if pod not in kept]
        if not (active if surges else present) and node in self.nodes.wanted:
            self.to_create.append(node)
        if not surges:
            is_up = len(active) == 1 and self._is_available(active[0])
            if is_rolling and old and old in kept and not (is_up and node in self.nodes.wanted):
                self.to_delete.append(old.name)
            return bool(active or node in self.nodes.wanted) and not is_up
        if old and (new and (self._is_available(new) or not old.state.ready)):
            self.to_delete.append(old.name)
            return False
        if old and not new and not self._is_available(old) and node in self.nodes.wanted:
            self.to_create.append(node)
        return bool(old and new)

    def _odd_nodes(self) -> set[str]:
        """The nodes that have another number of pods than they should."""
        by_node = self.pods.by_slot
        odd = by_node.keys() ^ self.nodes.wanted
        if self.pods.count() > len(by_node):
            odd.update(node for node, pods in by_node.items() if len(pods) > 1)
        return odd

    def _pods_on(self, node: str) -> list[OwnedPod]:
        return sorted(self.pods.by_slot.get(node, {}).values(), key=lambda p: (p.created, p.name))

    def _is_available(self, pod: OwnedPod) -> bool:
        return bool(pod.ready_since + self.spec.get("minReadySeconds", 0) <= self.now)


def _hash(revision: Json) -> str:
    return str(revision["metadata"].get("labels", {}).get(REVISION_HASH, ""))


def _report_end(client: Client, namespace: str, pod: OwnedPod) -> None:
    found = f"daemon pod {namespace}/{pod.name} on node {pod.slot}, will try to"
    if pod.state.phase == "Failed":
        client.event("Warning", "FailedDaemonPod", f"Found failed {found} kill it")
    else:
        client.event("Normal", "SucceededDaemonPod", f"Found succeeded {found} delete it")
