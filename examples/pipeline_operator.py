"""An operator that runs a Pipeline's steps in order, each as one Job.

kubectl apply -f examples/pipeline_crd.yaml
python examples/pipeline_operator.py &
kubectl apply -f examples/pipeline.yaml
kubectl get pipelines --watch
"""

import asyncio
import logging

from jobcore import JOBS, Backend, Controller, Json, Resource, how_job_ended
from jobcore.runtime import Client, Manager, Reconciler
from jobcore_k8s import KubernetesBackend

PIPELINES = Resource("example.com", "v1", "pipelines", "Pipeline")


def job_for(name: str, step: Json) -> Json:
    container = {"name": "step", "image": step["image"], "command": step.get("command", [])}
    return {
        "metadata": {"name": name},
        "spec": {
            "managedBy": "jobcore.dev/controller",
            "backoffLimit": 0,
            "template": {"spec": {"restartPolicy": "Never", "containers": [container]}},
        },
    }


async def reconcile(pipeline: Json, client: Client) -> None:
    status = pipeline.get("status", {})
    if status.get("phase") in ("Succeeded", "Failed"):
        return
    # Kept in the status, so that a step whose Job has been cleaned up does not run again.
    succeeded = status.get("succeededSteps", [])
    jobs = client.owned(JOBS)
    for step in pipeline["spec"]["steps"]:
        if step["name"] in succeeded:
            continue
        name = f"{pipeline['metadata']['name']}-{step['name']}"
        ending = how_job_ended(jobs[name]) if name in jobs else None
        if ending and ending.succeeded:
            succeeded.append(step["name"])
            continue
        await client.set_status(
            phase="Failed" if ending else "Running",
            step=step["name"],
            message=ending.message if ending else None,
            succeededSteps=succeeded,
        )
        if name not in jobs:
            await client.create(JOBS, job_for(name, step))
        return
    await client.set_status(phase="Succeeded", step=None, succeededSteps=succeeded)


def operator(backend: Backend) -> Manager:
    return Manager(backend, Reconciler(PIPELINES, reconcile, owns=[JOBS]), Controller(backend))


async def main() -> None:
    async with KubernetesBackend.connect() as backend:
        await operator(backend).run()


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    asyncio.run(main())
