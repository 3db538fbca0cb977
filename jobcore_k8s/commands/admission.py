"""The admission policies that give an installation the new Jobs of labelled namespaces.

spec.managedBy is immutable. One policy sets the field on creation. A second restores the field when
an update leaves it out, as `kubectl replace` with the original manifest does.
"""

import json
from collections.abc import Iterator

from jobcore.model.keys import PREFIX
from jobcore.model.resources import JOBS
from jobcore.model.wire import Json
from jobcore_k8s.commands.installation import DEFAULT_NAMESPACE, Installation
from jobcore_k8s.commands.shard import Shard

NAMESPACE_LABEL = f"{PREFIX}manage-jobs"
BETA_SINCE, STABLE_SINCE = 34, 36  # The minor versions of Kubernetes.
_GROUP = "admissionregistration.k8s.io"
# MultiKueue sets spec.managedBy itself, after any policy, and only if no manager is named yet.
_NOT_KUEUES = {"key": "kueue.x-k8s.io/queue-name", "operator": "DoesNotExist"}


def admission_note(minor: int) -> str:
    """A YAML comment on what the policies need before they work."""
    gate = f"""\
# On Kubernetes 1.{minor}, the admission policies need these kube-apiserver flags:
#   --feature-gates=MutatingAdmissionPolicy=true --runtime-config={_GROUP}/v1beta1=true
"""
    label = f"# Choose the namespaces: kubectl label namespace NAME {NAMESPACE_LABEL}=true\n"
    return label if minor >= STABLE_SINCE else gate + label


def admission_policies(installation: Installation, shard: Shard, minor: int) -> Iterator[Json]:
    """Each policy and its binding, for Kubernetes 1.`minor`."""
    manager = json.dumps(shard.managed_by)  # A CEL string.
    was_ours = f"has(oldObject.spec.managedBy) && oldObject.spec.managedBy == {manager}"
    # A Job outside the shard must not get our name, or nothing would ever run it.
    namespaces: Json = {"matchLabels": {NAMESPACE_LABEL: "true"}}
    if shard.namespaces:
        watched = {"operator": "In", "values": sorted(shard.namespaces)}
        namespaces["matchExpressions"] = [{"key": "kubernetes.io/metadata.name", **watched}]
    jobs = {"matchExpressions": [_NOT_KUEUES, *shard.match_expressions()]}
    specs = {
        "set": _spec("CREATE", manager, {"namespaceSelector": namespaces, "objectSelector": jobs}),
        # Match every Job: a Job keeps its managedBy when the Job or its namespace is relabelled.
        "keep": _spec("UPDATE", manager, {"namespaceSelector": {}}, {"was-ours": was_ours}),
    }
    api_version = f"{_GROUP}/{'v1' if minor >= STABLE_SINCE else 'v1beta1'}"
    home = "" if installation.namespace == DEFAULT_NAMESPACE else f".{installation.namespace}"
    for verb, spec in specs.items():
        name = f"{installation.name}-{verb}-managed-by{home}"
        yield installation.new_object(api_version, "MutatingAdmissionPolicy", name) | {"spec": spec}
        binding = installation.new_object(api_version, "MutatingAdmissionPolicyBinding", name)
        yield binding | {"spec": {"policyName": name}}


def _spec(operation: str, manager: str, selectors: Json, conditions: Json | None = None) -> Json:
    rule = {
        "apiGroups": [JOBS.group],
        "apiVersions": [JOBS.version],
        "resources": [JOBS.plural],
        "operations": [operation],
    }
    conditions = {"no-manager": "!has(object.spec.managedBy)"} | (conditions or {})
    patch = f'[JSONPatch{{op: "add", path: "/spec/managedBy", value: {manager}}}]'
    return {
        "matchConstraints": selectors | {"resourceRules": [rule]},
        "matchConditions": [
            {"name": name, "expression": expression} for name, expression in conditions.items()
        ],
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": patch}}],
        # A Job that slipped past would stay with the built-in controller, unnoticed.
        "failurePolicy": "Fail",
        "reinvocationPolicy": "Never",
    }
