"""The ControllerRevisions in which a StatefulSet or DaemonSet keeps its pod templates."""

from jobcore import Json, Resource
from jobcore.runtime import Client
from jobcore_fake.system.workloads.templates import name_hash

REVISIONS: Resource[Json] = Resource("apps", "v1", "controllerrevisions", "ControllerRevision")


def template_in(revision: Json) -> Json:
    template = revision["data"]["spec"]["template"]
    return {key: template[key] for key in ("metadata", "spec")}


async def record_template(
    owner: Json, client: Client, history: list[Json], hash_label: str
) -> Json:
    """The revision that has the owner's template, created or renumbered to be the latest."""
    meta, template = owner["metadata"], owner["spec"]["template"]
    # `kubectl rollout undo` sends this as a strategic merge patch.
    data = {"spec": {"template": {"$patch": "replace", **template}}}
    highest = max((each["revision"] for each in history), default=0)
    if same := [each for each in history if each.get("data") == data]:
        latest = max(same, key=lambda each: each["revision"])
        if latest["revision"] == highest:
            return latest
        return await client.patch(REVISIONS, latest, {"revision": highest + 1})
    collisions = 0
    while client.get(REVISIONS, name := f"{meta['name'][:223]}-{name_hash(template, collisions)}"):
        collisions += 1
    labels = template["metadata"].get("labels", {}) | {hash_label: name.rpartition("-")[2]}
    metadata = {"name": name, "labels": labels, "annotations": meta.get("annotations", {})}
    body = {"metadata": metadata, "data": data, "revision": highest + 1}
    return await client.create(REVISIONS, body)


async def trim(client: Client, unused: list[Json], count: int) -> None:
    """Delete the oldest `count` of these revisions."""
    for revision in sorted(unused, key=lambda each: each["revision"])[: max(0, count)]:
        await client.delete(REVISIONS, revision)
