"""An installation's pods: the Deployment, and its disruption budget."""

from jobcore.model.wire import Json
from jobcore_k8s.commands.installation import Installation

# "Sizing" in docs/operating.md has the measurements behind these.
CPU_REQUEST, MEMORY_REQUEST, MEMORY_LIMIT = "100m", "256Mi", "2Gi"
_PORT = 8080
_USER = 65532  # As in the Dockerfile.
_GRACE_SECONDS = 40  # A clean stop releases pods and hands the lease over, in up to 25 s.


def deployment(
    installation: Installation, image: str, run_words: list[str], memory_limit: str
) -> Json:
    words = ["run", f"--lease-namespace={installation.namespace}", f"--listen=:{_PORT}", *run_words]
    container = {
        "name": installation.program,
        "image": image,
        # The kubelet would replace $(NAME) with a variable's value, and $$ with $.
        "args": [word.replace("$", "$$") for word in words],
        "ports": [{"name": "http", "containerPort": _PORT}],
        "livenessProbe": {
            "httpGet": {"path": "/healthz", "port": "http"},
            "timeoutSeconds": 5,
            "failureThreshold": 6,
        },
        "readinessProbe": {"httpGet": {"path": "/readyz", "port": "http"}, "timeoutSeconds": 5},
        # No CPU limit: a throttled leader renews its lease late.
        "resources": {
            "requests": {"cpu": CPU_REQUEST, "memory": MEMORY_REQUEST},
            "limits": {"memory": memory_limit},
        },
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    selector = _selector(installation)
    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": selector}
    preferences = [{"weight": 100, "podAffinityTerm": apart}]
    pod = {
        "serviceAccountName": installation.name,
        "terminationGracePeriodSeconds": _GRACE_SECONDS,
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
    template = {"metadata": {"labels": selector["matchLabels"]}, "spec": pod}
    spec = {"replicas": 2, "selector": selector, "template": template}
    return installation.new_object(
        "apps/v1", "Deployment", installation.name, installation.namespace
    ) | {"spec": spec}


def disruption_budget(installation: Installation, minor: int) -> Json:
    """For Kubernetes 1.`minor`."""
    spec = {"maxUnavailable": 1, "selector": _selector(installation)}
    if minor >= 27:  # Otherwise two replicas that cannot start would block a node's drain.
        spec["unhealthyPodEvictionPolicy"] = "AlwaysAllow"
    api_version = "policy/v1" if minor >= 21 else "policy/v1beta1"
    return installation.new_object(
        api_version, "PodDisruptionBudget", installation.name, installation.namespace
    ) | {"spec": spec}


def _selector(installation: Installation) -> Json:
    labels = {
        "app.kubernetes.io/name": installation.program,
        "app.kubernetes.io/instance": installation.name,
    }
    return {"matchLabels": labels}
