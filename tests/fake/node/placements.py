"""What becomes of a new pod: refused, unschedulable or placed.

To record a real server's and scheduler's answers anew: python -m tests.fake.node.placements
"""

import asyncio
import json
import re
from pathlib import Path

import yaml

from jobcore import NAMESPACES, PODS, ApiError, Resource
from jobcore_fake.real import ControlPlane
from jobcore_k8s import KubernetesBackend
from tests.support.control_plane import LATEST, assets_of

CASES = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
RECORDING = Path(__file__).with_suffix(".json")
NODES = Resource("", "v1", "nodes", "Node", namespaced=False)
RESOURCES = {
    each.kind: each
    for each in (
        Resource("", "v1", "serviceaccounts", "ServiceAccount"),
        Resource("", "v1", "persistentvolumeclaims", "PersistentVolumeClaim"),
        Resource("scheduling.k8s.io", "v1", "priorityclasses", "PriorityClass", namespaced=False),
        Resource("node.k8s.io", "v1", "runtimeclasses", "RuntimeClass", namespaced=False),
    )
}


def node_of(name, given):
    size = {"cpu": "4", "memory": "8Gi", "pods": "110"} | given.get("allocatable", {})
    return {
        "metadata": {"name": name, "labels": given.get("labels", {})},
        "spec": {key: given[key] for key in ("taints", "unschedulable") if key in given},
        "status": {"capacity": size, "allocatable": size},
    }


def pod_of(case, name="pod", **fields):
    resources = {side: case[side] for side in ("requests", "limits") if side in case}
    main = {"name": "main", "image": "a", "resources": resources} | case.get("container", {})
    spec = {"containers": [main], **case.get("pod", {}), **fields}
    if "required" in case:
        terms = {"nodeSelectorTerms": case["required"]}
        spec["affinity"] = {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}
        }
    return {"metadata": {"name": name}, "spec": spec}


async def answer(backend, case, settle):
    """Leaves the cluster as it was. `settle` waits for the scheduler to hear of the writes."""
    made = []

    async def create(resource, body):
        home = "cases" if resource.namespaced else None
        stored = await backend.create(resource, home, body)
        made.append((resource, home, stored["metadata"]["name"]))

    for name, given in case.get("nodes", {"a": {}}).items():
        await create(NODES, node_of(name, given))
    for obj in case.get("objects", ()):
        await create(RESOURCES[obj["kind"]], obj)
    for other in case.get("running", ()):
        await create(PODS, pod_of(other, "other", nodeName="a"))
    await settle()
    try:
        await create(PODS, pod_of(case))
        while not (pod := await backend.get(*made[-1]))["status"].get("conditions"):
            await settle()
        (scheduled,) = (c for c in pod["status"]["conditions"] if c["type"] == "PodScheduled")
        found = {key: scheduled[key] for key in ("reason", "message") if key in scheduled}
        found |= {key: pod["spec"].get(key) for key in ("nodeName", *case.get("show", ()))}
    except ApiError as error:
        found = {"refused": error.code, "message": error.message}
    for target in reversed(made):
        if target[0].kind == "PersistentVolumeClaim":
            await backend.patch(*target, {"metadata": {"finalizers": None}})
        await backend.delete(*target, {"gracePeriodSeconds": 0})
    return json.loads(
        re.sub("kube-api-access-[a-z0-9]{5}", "kube-api-access-XXXXX", json.dumps(found))
    )


async def record():
    flags = ["--feature-gates=ContainerRestartRules=true"]
    with ControlPlane(assets_of(LATEST), flags=flags) as plane:
        command = [assets_of(LATEST) / "kube-scheduler", f"--kubeconfig={plane.kubeconfig}"]
        plane.spawn("kube-scheduler", [*command, "--leader-elect=false", "--secure-port=0"])
        async with KubernetesBackend.connect(plane.kubeconfig) as backend:
            await backend.create(NAMESPACES, None, {"metadata": {"name": "cases"}})
            account = {"metadata": {"name": "default"}}
            await backend.create(RESOURCES["ServiceAccount"], "cases", account)
            answers = {
                name: await answer(backend, case, lambda: asyncio.sleep(0.2))
                for name, case in CASES.items()
            }
    lines = (json.dumps({name: found})[1:-1] for name, found in answers.items())
    RECORDING.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    asyncio.run(record())
