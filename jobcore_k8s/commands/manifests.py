"""Print what deploys the controller, for `kubectl apply -f -`.

That is a ServiceAccount, least-privilege RBAC, a FlowSchema for the lease and a Deployment of two
replicas, with the CRD if the resource is batchjobs.jobcore.dev. The policy flags are passed to
the Deployment. No cluster is contacted.
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from importlib.metadata import version

from jobcore import BATCH_JOBS, JOBS, Json
from jobcore.cli import CommandError
from jobcore.model import batch_job
from jobcore.policy_flags import add_policy_flags, policy_words
from jobcore_k8s.commands import admission, flags
from jobcore_k8s.commands.permissions import LEASE_RULE, Rule, granted_rules
from jobcore_k8s.commands.shard import controller_name

_OWN_NAMESPACE = "jobcore-system"
_RBAC = "rbac.authorization.k8s.io"
_FLOW_CONTROL_VERSIONS = ("v1", "v1beta3", "v1beta2", "v1beta1")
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
    parser.add_argument(
        "--flow-schema",
        choices=(*_FLOW_CONTROL_VERSIONS, "none"),
        help="the API version of the FlowSchema; v1 needs Kubernetes 1.29 "
        "(default: v1, or none for BatchJobs, whose servers may be older)",
    )
    parser.add_argument(
        "--admission-policy",
        action="store_true",
        help=f"give jobcore the new Jobs of namespaces labelled {admission.NAMESPACE_LABEL}=true. "
        "Kubernetes 1.34 needs the MutatingAdmissionPolicy feature gate and "
        + admission.API_VERSION,
    )
    parser.add_argument("--crd", action="store_true", help="print the BatchJob CRD alone")
    add_policy_flags(parser)


def run(arguments: Namespace) -> int:
    from jobcore.kubectl_yaml import to_yaml

    if arguments.admission_policy and (arguments.crd or arguments.resource != JOBS):
        raise CommandError(f"--admission-policy is for {JOBS}, not for BatchJobs or their CRD")
    objects = []
    if arguments.crd or arguments.resource == BATCH_JOBS:
        objects.append(batch_job.DEFINITION)
    if not arguments.crd:
        objects += _installation(arguments)
    if arguments.admission_policy:
        objects += _admission_policies()
        sys.stdout.write(admission.NOTE)
    sys.stdout.write(to_yaml(*objects))
    return 0


def _installation(arguments: Namespace) -> Iterator[Json]:
    resource, namespace = arguments.resource, arguments.namespace
    # A namespace of the user's is left out, or `kubectl delete -f` would take it and all in it.
    if namespace is None:
        namespace = _OWN_NAMESPACE
        yield _object("v1", "Namespace", namespace)
    name = controller_name(resource)
    account = {"kind": "ServiceAccount", "name": name, "namespace": namespace}
    yield _object("v1", "ServiceAccount", name, namespace)
    yield from _grant(account, granted_rules(resource), "ClusterRole", f"{name}:{namespace}")
    yield from _grant(account, [LEASE_RULE], "Role", name, namespace)

    flow_control = arguments.flow_schema or ("v1" if resource == JOBS else "none")
    if flow_control != "none":
        api_version = f"flowcontrol.apiserver.k8s.io/{flow_control}"
        spec = _flow_schema_spec(name, namespace)
        yield _object(api_version, "FlowSchema", f"{name}.{namespace}") | {"spec": spec}

    words = ["run", f"--lease-namespace={namespace}", f"--listen=:{_PORT}"]
    if resource != JOBS:
        words.append(f"--resource={resource}")
    image = arguments.image or f"jobcore:{version('jobcore')}"
    spec = _deployment_spec(name, image, [*words, *policy_words(arguments)])
    yield _object("apps/v1", "Deployment", name, namespace) | {"spec": spec}


def _admission_policies() -> Iterator[Json]:
    for name, spec in admission.policy_specs().items():
        yield _object(admission.API_VERSION, "MutatingAdmissionPolicy", name) | {"spec": spec}
        binding = _object(admission.API_VERSION, "MutatingAdmissionPolicyBinding", name)
        yield binding | {"spec": {"policyName": name}}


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


def _flow_schema_spec(name: str, namespace: str) -> Json:
    """Without it, the server queues a lease renewal behind the same account's pod writes."""
    account = {"kind": "ServiceAccount", "serviceAccount": {"name": name, "namespace": namespace}}
    leases = {
        "apiGroups": [LEASE_RULE.resource.group],
        "resources": [LEASE_RULE.resource.plural],
        "verbs": list(LEASE_RULE.verbs),
        "namespaces": [namespace],
    }
    return {
        "priorityLevelConfiguration": {"name": "leader-election"},
        "matchingPrecedence": 200,  # As Kubernetes' own workload-leader-election.
        "distinguisherMethod": {"type": "ByUser"},
        "rules": [{"subjects": [account], "resourceRules": [leases]}],
    }


def _deployment_spec(name: str, image: str, words: list[str]) -> Json:
    def labels() -> Json:  # A fresh copy each time, or YAML would print an alias.
        return {"app.kubernetes.io/name": "jobcore", "app.kubernetes.io/instance": name}

    container = {
        "name": "jobcore",
        "image": image,
        "args": words,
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
