"""A StatefulSet keeps numbered pods, each with claims of its own, and replaces them in order."""

import re
from contextlib import suppress
from operator import attrgetter

from attrs import frozen

from jobcore import PODS, ApiError, Json
from jobcore.runtime import Client, Owned, Reconciler, Watched
from jobcore_fake.api import CLAIMS
from jobcore_fake.api.kinds.workloads import STATEFUL_SETS
from jobcore_fake.api.kinds.workloads.stateful_sets import claim_names, with_claims
from jobcore_fake.system.workloads import stateful_claims
from jobcore_fake.system.workloads.adoption import Adoption
from jobcore_fake.system.workloads.pod_index import (
    POD_INDEX,
    POD_NAME,
    REVISION_HASH,
    CommonState,
    OwnedPods,
    PodIndex,
)
from jobcore_fake.system.workloads.revisions import REVISIONS, record_template, template_in, trim
from jobcore_fake.system.workloads.templates import BURST, is_being_terminated, pod_from
from jobcore_fake.system.workloads.wait_list import WaitList


def reconciler() -> Reconciler:
    index = PodIndex("StatefulSet", _ordinal_of)
    adoption, refused = Adoption(STATEFUL_SETS, PODS, REVISIONS), WaitList()

    async def reconcile(stateful_set: Json, client: Client) -> float | None:
        meta, spec, status = (stateful_set[key] for key in ("metadata", "spec", "status"))
        pods = index.of(stateful_set)

        def is_member(pod: Json) -> bool:
            return bool(pod["metadata"]["name"] == f"{meta['name']}-{_ordinal_of(pod)}")

        await adoption.claim_pods(stateful_set, client, pods, is_member)
        history = await adoption.claim(stateful_set, client, REVISIONS)
        update = await record_template(
            stateful_set, client, history, "controller.kubernetes.io/hash"
        )
        named = (each for each in history if _name(each) == status.get("currentRevision"))
        members = _Members(stateful_set, client, pods, next(named, update), update)
        if status.get("observedGeneration") != meta["generation"]:
            await stateful_claims.follow_policy(stateful_set, client, pods, members.ordinals)
        refused.add(stateful_set)  # Beforehand, since a claim may change during the step.
        with suppress(ApiError):
            await members.take_next_step()
            refused.discard(stateful_set)
        await client.set_status(**members.status())
        in_use = {_name(members.current), _name(update), *pods.revisions()}
        unused = [each for each in history if _name(each) not in in_use]
        if spec["revisionHistoryLimit"] >= 0:
            await trim(client, unused, len(unused) - spec["revisionHistoryLimit"])
        return pods.until_available(spec, client.clock.now())

    return Reconciler(
        STATEFUL_SETS,
        reconcile,
        owns=[Owned(PODS, when=index.note), REVISIONS],
        watches=[Watched(CLAIMS, refused.keys), *adoption.watches, *refused.for_admission()],
        indexes=adoption.indexes,
        name="statefulset-controller",
    )


@frozen
class _Members:
    """A rollout goes from the revision `current` to the revision `update`."""

    stateful_set: Json
    client: Client
    pods: OwnedPods
    current: Json
    update: Json

    @property
    def spec(self) -> Json:
        spec: Json = self.stateful_set["spec"]
        return spec

    @property
    def ordinals(self) -> range:
        start = self.spec.get("ordinals", {}).get("start", 0)
        return range(start, start + self.spec["replicas"])

    async def take_next_step(self) -> None:
        """Fill the gaps, then remove the surplus, then update. Raises ApiError if it is refused."""
        pods, ordinals = self.pods, self.ordinals
        in_order = self.spec["podManagementPolicy"] == "OrderedReady"
        unavailable = {pod.slot: pod for pod in pods.find(lambda s: s.terminating or not _is_up(s))}
        unavailable |= {
            pod.slot: pod for pod in pods.warming_up(self.spec, self.client.clock.now())
        }
        nearest = set(ordinals[: len(pods.by_slot) + BURST])
        gaps = sorted(nearest - pods.by_slot.keys() | {o for o in unavailable if o in ordinals})
        surplus = sorted(o for o in pods.by_slot.keys() - nearest if o >= 0 and o not in ordinals)

        for ordinal in gaps[:1] if in_order else gaps:
            if not (pod := unavailable.get(ordinal)):
                await self._create(ordinal)
            elif pod.state.ended:
                await self._delete(ordinal)
            elif pod.state.phase == "Pending":
                await stateful_claims.create_missing(self.stateful_set, self.client, pod.name)
        if in_order and (gaps or surplus):
            # An unavailable pod may go only if no pod below it is unavailable too.
            if not gaps and (surplus[-1] not in unavailable or surplus[-1] == min(unavailable)):
                await self._delete(surplus[-1])
            return
        for ordinal in reversed(surplus):
            await self._delete(ordinal)
        if self.spec["updateStrategy"]["type"] == "RollingUpdate":
            outdated = pods.find(lambda s: s.revision != _name(self.update) and not s.terminating)
            highest = max({*map(attrgetter("slot"), outdated)}.difference(surplus), default=-1)
            if highest >= max([ordinals.start + self._partition(0), *gaps[-1:]]):
                await self._delete(highest)

    def status(self) -> Json:
        pods, current, update = self.pods, _name(self.current), _name(self.update)
        ready, warming_up = pods.count(_is_up), pods.warming_up(self.spec, self.client.clock.now())

        def count_at(revision: str) -> int:
            return pods.count(lambda state: state.revision == revision and not state.terminating)

        is_rolling = self.spec["updateStrategy"]["type"] == "RollingUpdate"
        if is_rolling and min(count_at(update), ready) >= self.spec["replicas"]:
            current = update
        return {
            "observedGeneration": self.stateful_set["metadata"]["generation"],
            "replicas": pods.count(),
            "readyReplicas": ready or None,
            "availableReplicas": ready - sum(_is_up(pod.state) for pod in warming_up),
            "currentReplicas": count_at(current) or None,
            "updatedReplicas": count_at(update) or None,
            "currentRevision": current,
            "updateRevision": update,
            "collisionCount": self.stateful_set["status"].get("collisionCount", 0),
        }

    def _partition(self, otherwise: int) -> int:
        return int(self.spec["updateStrategy"].get("rollingUpdate", {}).get("partition", otherwise))

    async def _create(self, ordinal: int) -> None:
        is_rolling = self.spec["updateStrategy"]["type"] == "RollingUpdate"
        held_back = self._partition(self.stateful_set["status"].get("currentReplicas", 0))
        is_held_back = is_rolling and ordinal < self.ordinals.start + held_back
        revision = self.current if is_held_back else self.update
        name = f"{_name(self.stateful_set)}-{ordinal}"
        labels = {REVISION_HASH: _name(revision), POD_NAME: name, POD_INDEX: str(ordinal)}
        pod = pod_from(template_in(revision), self.stateful_set, labels)
        claims = {volume: f"{volume}-{name}" for volume in claim_names(self.spec)}
        identity = {"hostname": name, "subdomain": self.spec["serviceName"]}
        pod["metadata"]["name"], pod["spec"] = name, with_claims(pod["spec"], claims) | identity
        attempt = f"create Pod {name} in StatefulSet {_name(self.stateful_set)}"
        try:
            await stateful_claims.create_missing(self.stateful_set, self.client, name)
            await self.client.create(PODS, pod)
        except ApiError as error:
            if error.reason != "AlreadyExists" and not is_being_terminated(error):
                message = f"{attempt} failed error: {error.message}"
                self.client.event("Warning", "FailedCreate", message)
            raise
        self.client.event("Normal", "SuccessfulCreate", f"{attempt} successful")

    async def _delete(self, ordinal: int) -> None:
        owner = _name(self.stateful_set)
        pod = self.client.get(PODS, f"{owner}-{ordinal}")
        if pod and "deletionTimestamp" not in pod["metadata"]:
            await self.client.delete(PODS, pod)
            message = f"delete Pod {_name(pod)} in StatefulSet {owner} successful"
            self.client.event("Normal", "SuccessfulDelete", message)


def _name(obj: Json) -> str:
    return str(obj["metadata"]["name"])


def _ordinal_of(pod: Json) -> int:
    number = re.search("-([0-9]+)$", _name(pod))
    return int(number[1]) if number else -1


def _is_up(state: CommonState) -> bool:
    return state.ready and state.phase == "Running"
