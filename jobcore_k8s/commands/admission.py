"""The admission policies that give jobcore the new Jobs of labelled namespaces.

spec.managedBy is immutable. So one policy sets it, only on creation, and another puts it back
when an update leaves it out, as `kubectl replace` with the original manifest does.
"""

from jobcore.model.keys import DEFAULT_MANAGER, PREFIX
from jobcore.model.resources import JOBS
from jobcore.model.wire import Json

API_VERSION = "admissionregistration.k8s.io/v1beta1"
NAMESPACE_LABEL = f"{PREFIX}manage-jobs"
NOTE = f"""\
# On Kubernetes 1.34, the admission policies need these kube-apiserver flags:
#   --feature-gates=MutatingAdmissionPolicy=true --runtime-config={API_VERSION}=true
# Then choose the namespaces: kubectl label namespace NAME {NAMESPACE_LABEL}=true
"""

_NAMES_NO_MANAGER = "!has(object.spec.managedBy)"
_WAS_OURS = f'has(oldObject.spec.managedBy) && oldObject.spec.managedBy == "{DEFAULT_MANAGER}"'
_SET_MANAGER = f'[JSONPatch{{op: "add", path: "/spec/managedBy", value: "{DEFAULT_MANAGER}"}}]'


def policy_specs() -> dict[str, Json]:
    """Each MutatingAdmissionPolicy's spec, by its name."""
    labelled = {"matchLabels": {NAMESPACE_LABEL: "true"}}
    return {
        "jobcore-set-managed-by": _spec("CREATE", labelled, {"no-manager": _NAMES_NO_MANAGER}),
        # In every namespace, since a Job stays ours after its namespace loses the label.
        "jobcore-keep-managed-by": _spec(
            "UPDATE", {}, {"no-manager": _NAMES_NO_MANAGER, "was-ours": _WAS_OURS}
        ),
    }


def _spec(operation: str, namespaces: Json, conditions: dict[str, str]) -> Json:
    rule = {
        "apiGroups": [JOBS.group],
        "apiVersions": [JOBS.version],
        "resources": [JOBS.plural],
        "operations": [operation],
    }
    return {
        "matchConstraints": {"namespaceSelector": namespaces, "resourceRules": [rule]},
        "matchConditions": [
            {"name": name, "expression": expression} for name, expression in conditions.items()
        ],
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": _SET_MANAGER}}],
        # A Job that slipped past would stay with the built-in controller, unnoticed.
        "failurePolicy": "Fail",
        "reinvocationPolicy": "Never",
    }
