"""One small operator on jobcore and on kopf, in turn, against one throwaway control plane.

The operator gives each Note an owned ConfigMap and a status. It is paused while all the Notes are
created, and again while they are all changed. The clock runs from its waking to the last status,
so neither its start nor this program's own writes are timed. "no operator" is the same two writes
for each Note, sent from here: what the API server alone costs.
"""

import argparse
import asyncio
import os
import secrets
import sys
import time
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from statistics import median

import psutil
import uvloop

from jobcore import CONFIG_MAPS, NAMESPACES, ApiError, Resource
from jobcore.runtime import owned_by
from jobcore_fake.real import ControlPlane
from jobcore_k8s import KubernetesBackend

NOTES = Resource("bench.jobcore.dev", "v1", "notes", "Note")
CRDS = Resource(
    "apiextensions.k8s.io", "v1", "customresourcedefinitions", "CustomResourceDefinition", False
)
OPERATORS = {
    "bare aiohttp": ("operators_bare.py",),
    "jobcore": ("operators_jobcore.py",),
    "jobcore, typed": ("operators_typed.py",),
    "kopf, handlers": ("operators_kopf.py", "handlers"),
    "kopf, raw events": ("operators_kopf.py", "events"),
}
NO_OPERATOR = "no operator"
WRITES_AT_ONCE = 32
GIVE_UP_SECONDS = 300


async def install_notes(backend):
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
    spec = {
        "group": NOTES.group,
        "scope": "Namespaced",
        "names": {"kind": NOTES.kind, "plural": NOTES.plural},
        "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
    }
    await backend.create(CRDS, None, {"metadata": {"name": str(NOTES)}, "spec": spec})
    while True:
        try:
            return await backend.list(NOTES)
        except ApiError as error:
            if error.code != 404:
                raise
            await asyncio.sleep(0.1)


async def for_each(items, write):
    turns = asyncio.Semaphore(WRITES_AT_ONCE)

    async def in_turn(item):
        async with turns:
            return await write(item)

    return await asyncio.gather(*map(in_turn, items))


class Notes:
    """The Notes of one contender, in a namespace of their own."""

    def __init__(self, backend):
        self.backend, self.namespace = backend, f"notes-{secrets.token_hex(4)}"

    async def write(self, names, text):
        async def write_one(name):
            body = {"metadata": {"name": name}, "spec": {"text": text}}
            if text == "changed":
                return await self.backend.patch(NOTES, self.namespace, name, body)
            types = {"apiVersion": NOTES.api_version, "kind": NOTES.kind}
            return await self.backend.create(NOTES, self.namespace, types | body)

        return await for_each(names, write_one)

    async def until_handled(self, notes):
        waiting = {note["metadata"]["name"] for note in notes}
        version = max((note["metadata"]["resourceVersion"] for note in notes), key=int)
        events = self.backend.watch(NOTES, self.namespace, resource_version=version)
        async with asyncio.timeout(GIVE_UP_SECONDS), aclosing(events):
            async for kind, note in events:
                if (
                    kind == "MODIFIED"
                    and note.get("status", {}).get("text") == note["spec"]["text"]
                ):
                    waiting.discard(note["metadata"]["name"])
                    if not waiting:
                        return
        raise RuntimeError(f"the watch ended with {len(waiting)} Notes unhandled")

    async def handle_by_hand(self, note):
        name, data = note["metadata"]["name"], note["spec"]
        if "status" in note:
            await self.backend.patch(CONFIG_MAPS, self.namespace, name, {"data": data})
        else:
            config_map = owned_by({"metadata": {"name": name}, "data": data}, note)
            await self.backend.create(CONFIG_MAPS, self.namespace, config_map)
        await self.backend.update_status(NOTES, self.namespace, name, note | {"status": data})

    async def check(self, notes):
        """A run that left any Note without its own, right ConfigMap gives no figure."""
        found = {
            each["metadata"]["ownerReferences"][0]["uid"]: each["data"]
            for each in (await self.backend.list(CONFIG_MAPS, self.namespace))["items"]
            if "ownerReferences" in each["metadata"]
        }
        if wrong := sum(found.get(note["metadata"]["uid"]) != note["spec"] for note in notes):
            raise RuntimeError(f"{wrong} Notes have a wrong ConfigMap, or none")


@asynccontextmanager
async def started(contender, namespace, kubeconfig):
    script, *words = OPERATORS[contender]
    command = sys.executable, Path(__file__).with_name(script), namespace, *words
    child = await asyncio.create_subprocess_exec(
        *command, env=os.environ | {"KUBECONFIG": kubeconfig}
    )
    try:
        yield psutil.Process(child.pid)
    finally:
        child.kill()
        await child.wait()


async def measure_operator(notes, names, process):
    await notes.until_handled(await notes.write(["warm-up"], "new"))
    seconds, cpu = [], -sum(process.cpu_times()[:2])
    for text in ("new", "changed"):
        process.suspend()
        written = await notes.write(names, text)
        start = time.perf_counter()
        process.resume()
        await notes.until_handled(written)
        seconds.append(time.perf_counter() - start)
        await notes.check(written)
    return sum(seconds), cpu + sum(process.cpu_times()[:2]), process.memory_info().rss / 2**20


async def measure_server(notes, names):
    seconds = []
    for text in ("new", "changed"):
        written = await notes.write(names, text)
        start = time.perf_counter()
        await asyncio.gather(for_each(written, notes.handle_by_hand), notes.until_handled(written))
        seconds.append(time.perf_counter() - start)
        await notes.check(written)
    return sum(seconds)


async def measure(backend, kubeconfig, contender, names):
    """The seconds, and for an operator its CPU seconds and MiB."""
    notes = Notes(backend)
    await backend.create(NAMESPACES, None, {"metadata": {"name": notes.namespace}})
    if contender == NO_OPERATOR:
        return [await measure_server(notes, names)]
    async with started(contender, notes.namespace, kubeconfig) as process:
        return await measure_operator(notes, names, process)


async def main(kubeconfig, count, runs):
    names = [f"note-{number}" for number in range(count)]
    figures = {contender: [] for contender in (NO_OPERATOR, *OPERATORS)}
    async with KubernetesBackend.connect(kubeconfig) as backend:
        await install_notes(backend)
        for contender in [*figures] * runs:
            figures[contender].append(await measure(backend, kubeconfig, contender, names))
    print(f"| {count:,} objects | Seconds | CPU, s | Memory, MiB |")
    print("|---|---|---|---|")
    for contender, rows in figures.items():
        medians = (f"{median(column):.2f}" for column in zip(*rows, strict=True))
        print(f"| {contender} | {' | '.join(medians)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=5, help="turns of each, for the medians")
    arguments = parser.parse_args()
    if min(arguments.objects, arguments.runs) < 1:
        parser.error("--objects and --runs must be at least 1")
    with ControlPlane() as plane:
        uvloop.run(main(str(plane.kubeconfig), arguments.objects, arguments.runs))
