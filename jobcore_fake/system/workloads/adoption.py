"""An owner adopts the orphans that its selector matches, and releases what it does not match."""

from collections.abc import Callable, Iterable

from jobcore import PODS, Json, Resource
from jobcore.model.selector import Selector
from jobcore.runtime import Client, Watched, owned_by
from jobcore.runtime.objects import controller_reference
from jobcore_fake.system.workloads.pod_index import OwnedPods
from jobcore_fake.system.workloads.wait_list import WaitList


class Adoption:
    """Give `watches` and `indexes` to the Reconciler of the owners."""

    def __init__(self, owners: Resource, *children: Resource) -> None:
        self._resource = owners
        self.owners = WaitList()
        self.watches = [Watched(each, self.owners.keys, when=_is_orphan) for each in children]
        self.indexes = {each: {"orphans": _namespace_if_orphan} for each in children}

    async def claim(self, owner: Json, client: Client, resource: Resource) -> list[Json]:
        """The owner's children, once it has adopted and released what it should."""
        await self._adopt(owner, client, resource)
        children = client.owned(resource).values()
        strays = [child for child in children if not _selects(owner, child["metadata"])]
        await _release(owner, client, resource, strays)
        return [child for child in children if child not in strays]

    async def claim_pods(
        self,
        owner: Json,
        client: Client,
        pods: OwnedPods,
        fits: Callable[[Json], bool] = lambda pod: True,
    ) -> None:
        """The same for pods, which `pods` then holds. An orphan is adopted only if it `fits`."""
        await self._adopt(owner, client, PODS, fits)
        strays = pods.find(lambda state: not _selects(owner, {"labels": dict(state.labels)}))
        await _release(
            owner, client, PODS, filter(None, [client.get(PODS, p.name) for p in strays])
        )

    async def _adopt(
        self,
        owner: Json,
        client: Client,
        resource: Resource,
        fits: Callable[[Json], bool] = lambda child: True,
    ) -> None:
        self.owners.add(owner)
        meta = owner["metadata"]
        for orphan in client.by_index(resource, "orphans", meta["namespace"]):
            if _selects(owner, orphan["metadata"]) and fits(orphan):
                # The cache may not yet show that deleting this very owner made the orphan.
                live = await client.backend.get(self._resource, meta["namespace"], meta["name"])
                if (
                    live["metadata"]["uid"] != meta["uid"]
                    or "deletionTimestamp" in live["metadata"]
                ):
                    return
                await client.replace(resource, owned_by(orphan, owner))


async def _release(owner: Json, client: Client, resource: Resource, strays: Iterable[Json]) -> None:
    for stray in strays:
        references = stray["metadata"]["ownerReferences"]
        others = [each for each in references if each["uid"] != owner["metadata"]["uid"]]
        await client.patch(resource, stray, {"metadata": {"ownerReferences": others}})


def _selects(owner: Json, metadata: Json) -> bool:
    return Selector.from_json(owner["spec"]["selector"]).matches(metadata.get("labels", {}))


def _is_orphan(old: Json | None, new: Json | None) -> bool:
    return not controller_reference(new or old or {})


def _namespace_if_orphan(child: Json) -> list[str]:
    is_free = not controller_reference(child) and "deletionTimestamp" not in child["metadata"]
    return [child["metadata"]["namespace"]] if is_free else []
