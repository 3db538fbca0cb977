"""An installation's access to the API server: its account, its RBAC and its FlowSchema."""

from collections.abc import Iterable, Iterator, Sequence

from jobcore.model.wire import Json
from jobcore.runtime.rights import LEASE_RIGHT, Right
from jobcore_k8s.commands.installation import Installation

_RBAC = "rbac.authorization.k8s.io"


def account_and_roles(installation: Installation, rights: Sequence[Right]) -> Iterator[Json]:
    """`rights` are a Manager's, apart from its lease."""
    name, home = installation.name, installation.namespace
    yield installation.new_object("v1", "ServiceAccount", name, home)
    for namespace in sorted({each for right in rights for each in right.namespaces or [""]}):
        here = [right for right in rights if namespace in (right.namespaces or [""])]
        yield from _grant(installation, here, f"{name}:{home}", namespace)
    yield from _grant(installation, [LEASE_RIGHT], name, home)


def _grant(
    installation: Installation, rules: Iterable[Right], name: str, namespace: str
) -> Iterator[Json]:
    kind = "Role" if namespace else "ClusterRole"
    yield installation.new_object(f"{_RBAC}/v1", kind, name, namespace) | {
        "rules": [
            {
                "apiGroups": [rule.resource.group],
                "resources": [f"{rule.resource.plural}/{rule.subresource}".rstrip("/")],
                "verbs": list(rule.verbs),
            }
            for rule in rules
        ]
    }
    yield installation.new_object(f"{_RBAC}/v1", f"{kind}Binding", name, namespace) | {
        "roleRef": {"apiGroup": _RBAC, "kind": kind, "name": name},
        "subjects": [{"kind": "ServiceAccount", **installation.account}],
    }


def flow_schema(installation: Installation, version: str) -> Json:
    """A FlowSchema that keeps lease renewals from queueing behind the same account's pod writes."""
    account = {"kind": "ServiceAccount", "serviceAccount": installation.account}
    leases = {
        "apiGroups": [LEASE_RIGHT.resource.group],
        "resources": [LEASE_RIGHT.resource.plural],
        "verbs": list(LEASE_RIGHT.verbs),
        "namespaces": [installation.namespace],
    }
    spec = {
        "priorityLevelConfiguration": {"name": "leader-election"},
        "matchingPrecedence": 200,  # As Kubernetes' own workload-leader-election.
        "distinguisherMethod": {"type": "ByUser"},
        "rules": [{"subjects": [account], "resourceRules": [leases]}],
    }
    name = f"{installation.name}.{installation.namespace}"
    return installation.new_object(
        f"flowcontrol.apiserver.k8s.io/{version}", "FlowSchema", name
    ) | {"spec": spec}
