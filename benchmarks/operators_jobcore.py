"""The benchmark's operator on jobcore: each Note has a ConfigMap with its text."""

import sys

from jobcore import CONFIG_MAPS, Resource
from jobcore.runtime import Manager, Reconciler
from jobcore_k8s import main

NOTES = Resource("bench.jobcore.dev", "v1", "notes", "Note")


async def reconcile(note, client):
    name, data = note["metadata"]["name"], {"text": note["spec"]["text"]}
    existing = client.owned(CONFIG_MAPS).get(name)
    if existing is None:
        await client.create(CONFIG_MAPS, {"metadata": {"name": name}, "data": data})
    elif existing["data"] != data:
        await client.patch(CONFIG_MAPS, existing, {"data": data})
    await client.set_status(text=data["text"])


def operator(backend):
    return Manager(backend, Reconciler(NOTES, reconcile, owns=[CONFIG_MAPS]))


if __name__ == "__main__":
    main(operator, "notes", ["-n", sys.argv[1], "--no-leader-elect", "--log-level=warning"])
