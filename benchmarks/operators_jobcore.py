"""The benchmark's operator on jobcore: each Note has a ConfigMap with its text."""

import sys

import uvloop

from jobcore import Resource
from jobcore.runtime import Manager, Reconciler
from jobcore_k8s import KubernetesBackend

NOTES = Resource("bench.jobcore.dev", "v1", "notes", "Note")
CONFIG_MAPS = Resource("", "v1", "configmaps", "ConfigMap")


async def reconcile(note, client):
    name, data = note["metadata"]["name"], {"text": note["spec"]["text"]}
    existing = client.owned(CONFIG_MAPS).get(name)
    if existing is None:
        await client.create(CONFIG_MAPS, {"metadata": {"name": name}, "data": data})
    elif existing["data"] != data:
        await client.patch(CONFIG_MAPS, existing, {"data": data})
    await client.set_status(text=data["text"])


async def main(namespace):
    async with KubernetesBackend.connect() as backend:
        reconciler = Reconciler(NOTES, reconcile, owns=[CONFIG_MAPS])
        await Manager(backend, reconciler, namespaces=[namespace]).run()


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1]))
