"""The benchmark's operator on jobcore, with a class for its kind."""

import sys

from attrs import define

from jobcore import CONFIG_MAPS, Backend
from jobcore.runtime import Client, Manager, Reconciler
from jobcore.typed import CustomResource
from jobcore_k8s import main


@define
class Text:
    text: str = ""


class Note(CustomResource[Text, Text], api_version="bench.jobcore.dev/v1"):
    pass


async def reconcile(note: Note, client: Client) -> None:
    name, data = note.metadata.name, {"text": note.spec.text}
    existing = client.owned(CONFIG_MAPS).get(name)
    if existing is None:
        await client.create(CONFIG_MAPS, {"metadata": {"name": name}, "data": data})
    elif existing["data"] != data:
        await client.patch(CONFIG_MAPS, existing, {"data": data})
    await client.set_status(note.spec)


def operator(backend: Backend) -> Manager:
    return Manager(backend, Reconciler(Note, reconcile, owns=[CONFIG_MAPS]))


if __name__ == "__main__":
    main(operator, "notes", ["-n", sys.argv[1], "--no-leader-elect", "--log-level=warning"])
