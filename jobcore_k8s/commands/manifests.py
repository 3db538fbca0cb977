"""Print what deploys the controller, for `kubectl apply -f -`.

That is a ServiceAccount, least-privilege RBAC and a Deployment of two replicas, with the CRD if
the resource is batchjobs.jobcore.dev. No cluster is contacted.
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from importlib.metadata import version

from jobcore import BATCH_JOBS, JOBS, Json, Resource
from jobcore.model import batch_job
from jobcore_k8s.commands import flags
from jobcore_k8s.commands.permissions import LEASE_RULE, Rule, owner_rule, work_rules
from jobcore_k8s.commands.shard import controller_name

_OWN_NAMESPACE = "jobcore-system"
_RBAC = "rbac.authorization.k8s.io"
_PORT = 8080
_USER = 65532  # As in the Dockerfile.


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-n",
        "--namespace",
        type=flags.namespace,
        help=f"an existing namespace to run in (default: a new one, {_OWN_NAMESPACE})",
    )
    parser.add_argument(
        "--image", type=flags.image, help="built from the Dockerfile (default: jobcore:VERSION)"
    )
    parser.add_argument(
        "--resource", type=flags.resource, default=JOBS, help=f"{JOBS} (default) or {BATCH_JOBS}"
    )
    parser.add_argument("--crd", action="store_true", help="print the BatchJob CRD alone")


def run(arguments: Namespace) -> int:
    import yaml

    objects = []
    if arguments.crd or arguments.resource == BATCH_JOBS:
        objects.append(batch_job.DEFINITION)
    if not arguments.crd:
        image = arguments.image or f"jobcore:{version('jobcore')}"
        objects += _installation(arguments.resource, arguments.namespace, image)
    yaml.safe_dump_all(objects, sys.stdout, sort_keys=False)
    return 0


def _installation(resource: Resource, namespace: str | None, image: str) -> Iterator[Json]:
    # A namespace of the user's is left out, or `kubectl delete -f` would take it and all in it.
    if namespace is None:
        namespace = _OWN_NAMESPACE
        yield _object("v1", "Namespace", namespace)
    name = controller_name(resource)
    account = {"kind": "ServiceAccount", "name": name, "namespace": namespace}
    yield _object("v1", "ServiceAccount", name, namespace)
    rules = (*work_rules(resource), owner_rule(resource))
    yield from _grant(account, rules, "ClusterRole", f"{name}:{namespace}")
    yield from _grant(account, [LEASE_RULE], "Role", name, namespace)
    spec = _deployment_spec(resource, name, namespace, image)
    yield _object("apps/v1", "Deployment", name, namespace) | {"spec": spec}


def _object(api_version: str, kind: str, name: str, namespace: str | None = None) -> Json:
    place = {"namespace": namespace} if namespace else {}
    metadata = {"name": name, **place, "labels": {"app.kubernetes.io/name": "jobcore"}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


def _grant(
    account: Json, rules: Iterable[Rule], kind: str, name: str, namespace: str | None = None
) -> Iterator[Json]:
    yield _object(f"{_RBAC}/v1", kind, name, namespace) | {
        "rules": [
            {
                "apiGroups": [rule.resource.group],
                "resources": [f"{rule.resource.plural}/{rule.subresource}".rstrip("/")],
                "verbs": list(rule.verbs),
            }
            for rule in rules
        ]
    }
    yield _object(f"{_RBAC}/v1", f"{kind}Binding", name, namespace) | {
        "roleRef": {"apiGroup": _RBAC, "kind": kind, "name": name},
        "subjects": [account],
    }


def _deployment_spec(resource: Resource, name: str, namespace: str, image: str) -> Json:
    def labels() -> Json:  # A fresh copy each time, or YAML would print an alias.
        return {"app.kubernetes.io/name": "jobcore", "app.kubernetes.io/instance": name}

    words = ["run", f"--lease-namespace={namespace}", f"--listen=:{_PORT}"]
    container = {
        "name": "jobcore",
        "image": image,
        "args": words if resource == JOBS else [*words, f"--resource={resource}"],
        "ports": [{"name": "http", "containerPort": _PORT}],
        "livenessProbe": {
            "httpGet": {"path": "/healthz", "port": "http"},
            "timeoutSeconds": 5,
            "failureThreshold": 6,
        },
        "readinessProbe": {"httpGet": {"path": "/readyz", "port": "http"}, "timeoutSeconds": 5},
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": labels()}}
    preferences = [{"weight": 100, "podAffinityTerm": apart}]
    pod = {
        "serviceAccountName": name,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _USER,
            "runAsGroup": _USER,
            "fsGroup": _USER,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "affinity": {
            "podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferences}
        },
        "containers": [container],
    }
    return {
        "replicas": 2,
        "selector": {"matchLabels": labels()},
        "template": {"metadata": {"labels": labels()}, "spec": pod},
    }
