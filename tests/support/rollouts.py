"""A stand-in for what runs the printed Deployments: each gets one `jobcore run` process."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial

from jobcore import LEASES, Resource
from jobcore.runtime.service import supervised
from tests.support.deployment import eventually

DEPLOYMENTS = Resource("apps", "v1", "deployments", "Deployment")


def start_deployment(plane, start_replica, deployment):
    """A process with the Deployment's arguments, and only its ServiceAccount's rights."""
    namespace, pod = deployment["metadata"]["namespace"], deployment["spec"]["template"]["spec"]
    account = pod["serviceAccountName"]
    token = plane.kubectl("create", "token", account, f"--namespace={namespace}").strip()
    kubeconfig = plane.write_kubeconfig(f"{account}.{namespace}", {"token": token}, namespace)
    _, *words = pod["containers"][0]["args"]
    return start_replica(kubeconfig, *words)


@asynccontextmanager
async def rollouts(plane, backend, start_replica):
    """Yields every process so far, by the name of its Deployment."""
    started, generations = {}, {}

    async def roll_out(namespace, name, deployment):
        replicas = started.setdefault(name, [])
        replicas.append(start_deployment(plane, start_replica, deployment))
        await eventually(partial(replicas[-1].fetch, "/readyz"))
        for old in replicas[:-1]:
            old.process.terminate()
        counts = ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
        status = dict.fromkeys(counts, deployment["spec"]["replicas"])
        status["observedGeneration"] = deployment["metadata"]["generation"]
        await backend.patch(DEPLOYMENTS, namespace, name, {"status": status}, subresource="status")

    async def remove(namespace, name):
        started[name][-1].process.kill()
        await started[name][-1].exit_status()
        # Or `jobcore cleanup` would wait 25 real seconds for the lease to run out.
        await backend.delete(LEASES, namespace, name)

    async def serve():
        while True:
            listed = (await backend.list(DEPLOYMENTS))["items"]
            found = {(it["metadata"]["namespace"], it["metadata"]["name"]): it for it in listed}
            for key in generations.keys() - found.keys():
                del generations[key]
                await remove(*key)
            for key, deployment in found.items():
                if generations.get(key) != deployment["metadata"]["generation"]:
                    generations[key] = deployment["metadata"]["generation"]
                    await roll_out(*key, deployment)
            await asyncio.sleep(0.1)

    async with supervised(serve()):
        yield started
