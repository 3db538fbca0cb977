"""An installation's access to the API server: its account, its RBAC and its FlowSchema."""

from collections.abc import Iterable, Iterator

from jobcore.model.wire import Json
from jobcore_k8s.commands.installation import Installation, new_object
from jobcore_k8s.commands.permissions import LEASE_RULE, Rule, granted_rules

_RBAC = "rbac.authorization.k8s.io"


def account_and_roles(installation: Installation) -> Iterator[Json]:
    name, home, shard = installation.name, installation.namespace, installation.shard
    yield new_object("v1", "ServiceAccount", name, home)
    for namespace in sorted(shard.namespaces) or [""]:
        yield from _grant(installation, granted_rules(shard.resource), f"{name}:{home}", namespace)
    yield from _grant(installation, [LEASE_RULE], name, home)


def _grant(
    installation: Installation, rules: Iterable[Rule], name: str, namespace: str
) -> Iterator[Json]:
    kind = "Role" if namespace else "ClusterRole"
    yield new_object(f"{_RBAC}/v1", kind, name, namespace) | {
        "rules": [
            {
                "apiGroups": [rule.resource.group],
                "resources": [f"{rule.resource.plural}/{rule.subresource}".rstrip("/")],
                "verbs": list(rule.verbs),
            }
            for rule in rules
        ]
    }
    yield new_object(f"{_RBAC}/v1", f"{kind}Binding", name, namespace) | {
        "roleRef": {"apiGroup": _RBAC, "kind": kind, "name": name},
        "subjects": [{"kind": "ServiceAccount", **installation.account}],
    }


def flow_schema(installation: Installation, version: str) -> Json:
    """A FlowSchema that keeps lease renewals from queueing behind the same account's pod writes."""
    account = {"kind": "ServiceAccount", "serviceAccount": installation.account}
    leases = {
        "apiGroups": [LEASE_RULE.resource.group],
        "resources": [LEASE_RULE.resource.plural],
        "verbs": list(LEASE_RULE.verbs),
        "namespaces": [installation.namespace],
    }
    spec = {
        "priorityLevelConfiguration": {"name": "leader-election"},
        "matchingPrecedence": 200,  # As Kubernetes' own workload-leader-election.
        "distinguisherMethod": {"type": "ByUser"},
        "rules": [{"subjects": [account], "resourceRules": [leases]}],
    }
    name = f"{installation.name}.{installation.namespace}"
    return new_object(f"flowcontrol.apiserver.k8s.io/{version}", "FlowSchema", name) | {
        "spec": spec
    }
