"""An operator that runs a Pipeline's steps in order, each as one Job.

python examples/pipeline_operator.py manifests | kubectl apply -f -
python examples/pipeline_operator.py &
kubectl apply -f examples/pipeline.yaml
kubectl get pipelines --watch
"""

from typing import Annotated, Literal

from attrs import Factory, define

from jobcore import JOBS, Backend, Controller, Json, how_job_ended
from jobcore.runtime import Client, Manager, Reconciler
from jobcore.typed import CustomResource, Schema
from jobcore_k8s import main


@define
class Step:
    name: Annotated[str, Schema(pattern="^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")]
    image: str
    command: list[str] = Factory(list)


@define
class Spec:
    steps: Annotated[list[Step], Schema(keys=["name"])]
    """Their names must differ, since each names a Job."""


@define
class Status:
    phase: Annotated[Literal["Running", "Succeeded", "Failed"] | None, Schema(column="Phase")] = (
        None
    )
    step: Annotated[str | None, Schema(column="Step")] = None
    message: Annotated[str | None, Schema(column="Message")] = None
    succeeded_steps: list[str] = Factory(list)
    """Kept here, so that a step whose Job has been cleaned up does not run again."""


class Pipeline(CustomResource[Spec, Status], api_version="example.com/v1"):
    """Steps that run one after another, until one fails."""


def job_for(name: str, step: Step) -> Json:
    container = {"name": "step", "image": step.image, "command": step.command}
    return {
        "metadata": {"name": name},
        "spec": {
            "managedBy": "jobcore.dev/controller",
            "backoffLimit": 0,
            "template": {"spec": {"restartPolicy": "Never", "containers": [container]}},
        },
    }


async def reconcile(pipeline: Pipeline, client: Client) -> None:
    if pipeline.status.phase in ("Succeeded", "Failed"):
        return
    succeeded, jobs = pipeline.status.succeeded_steps, client.owned(JOBS)
    for step in pipeline.spec.steps:
        if step.name in succeeded:
            continue
        name = f"{pipeline.metadata.name}-{step.name}"
        ending = how_job_ended(jobs[name]) if name in jobs else None
        if ending and ending.succeeded:
            succeeded.append(step.name)
        elif ending:
            await client.set_status(Status("Failed", step.name, ending.message, succeeded))
            return
        else:
            await client.set_status(Status("Running", step.name, succeeded_steps=succeeded))
            if name not in jobs:
                await client.create(JOBS, job_for(name, step))
            return
    await client.set_status(Status("Succeeded", succeeded_steps=succeeded))


def operator(backend: Backend) -> Manager:
    return Manager(backend, Reconciler(Pipeline, reconcile, owns=[JOBS]), Controller(backend))


if __name__ == "__main__":
    main(operator, "pipelines")
