"""An operator that runs each WebApp as a Deployment and a Service.

python examples/webapp_operator.py manifests | kubectl apply -f -
python examples/webapp_operator.py
"""

from hashlib import sha256
from typing import Annotated

from attrs import Factory, define
from kubernetes_asyncio.client import V1Deployment

from jobcore import DEPLOYMENTS, SECRETS, SERVICES, Backend, Json
from jobcore.runtime import Client, Manager, Reconciler, Watched, find_condition
from jobcore.typed import CustomResource, Schema, StatusCondition
from jobcore_k8s import main


@define
class Spec:
    image: Annotated[str, Schema(min_length=1, column="Image")]
    replicas: Annotated[int, Schema(minimum=0)] = 1
    secret: Annotated[str | None, Schema(pattern="^[a-z0-9][-.a-z0-9]*$")] = None
    """The Secret whose keys become the environment. A change to it restarts the pods."""


@define
class Status:
    ready_replicas: int = 0
    conditions: list[StatusCondition] = Factory(list)


class WebApp(
    CustomResource[Spec, Status],
    api_version="example.com/v1",
    conditions=["Ready"],
    name_pattern="^[a-z][-a-z0-9]{0,62}$",  # What a Service may be called.
):
    """A web server that listens on port 8080."""


def deployment_for(app: WebApp, secret: Json | None) -> Json:
    labels = {"example.com/webapp": app.metadata.name}
    container: Json = {"name": "web", "image": app.spec.image, "ports": [{"containerPort": 8080}]}
    metadata: Json = {"labels": labels}
    if secret:
        container["envFrom"] = [{"secretRef": {"name": app.spec.secret}}]
        content = f"{app.metadata.uid} {sorted(secret.get('data', {}).items())}"
        metadata["annotations"] = {"example.com/secret": sha256(content.encode()).hexdigest()}
    pods = {"metadata": metadata, "spec": {"containers": [container]}}
    spec = {"replicas": app.spec.replicas, "selector": {"matchLabels": labels}, "template": pods}
    return {"metadata": {"name": app.metadata.name}, "spec": spec}


async def reconcile(app: WebApp, client: Client) -> None:
    name, wanted = app.metadata.name, app.spec.replicas
    secret = await client.fetch(SECRETS, app.spec.secret) if app.spec.secret else None
    if app.spec.secret and not secret:
        await client.set_condition("Ready", False, "NoSecret", f"{app.spec.secret} is missing")
        return
    ports = [{"port": 80, "targetPort": 8080}]
    service = {"selector": {"example.com/webapp": name}, "ports": ports}
    await client.apply(SERVICES, {"metadata": {"name": name}, "spec": service})
    deployment = await client.apply(DEPLOYMENTS.typed(V1Deployment), deployment_for(app, secret))
    now = deployment.status
    counts = {now.replicas or 0, now.updated_replicas or 0, now.available_replicas or 0}
    is_ready = now.observed_generation == deployment.metadata.generation and counts == {wanted}
    await client.set_status(Status(ready_replicas=now.ready_replicas or 0))
    progress = find_condition(deployment, "Progressing") or {}
    why_not = progress["reason"] if progress.get("status") == "False" else "RollingOut"
    await client.set_condition("Ready", is_ready, "RolledOut" if is_ready else why_not)


def operator(backend: Backend) -> Manager:
    # Only the names and versions of Secrets are cached, and none of their data.
    secrets = SECRETS.narrowed(metadata_only=True)
    reconciler = Reconciler(
        WebApp,
        reconcile,
        owns=[DEPLOYMENTS, SERVICES],
        watches=[Watched(secrets, named_by=lambda app: app.spec.secret)],
    )
    return Manager(backend, reconciler)


if __name__ == "__main__":
    main(operator, "webapp")
