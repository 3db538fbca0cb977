"""Every right that the controller uses. `manifests` grants these, and `run` checks for them."""

from attrs import frozen

from jobcore.model.resources import EVENTS, JOBS, LEASES, PODS, Resource


@frozen
class Rule:
    resource: Resource
    verbs: tuple[str, ...]
    subresource: str = ""


LEASE_RULE = Rule(LEASES, ("get", "create", "patch"))


def work_rules(resource: Resource) -> tuple[Rule, ...]:
    # Kubernetes honours ttlSecondsAfterFinished only on its own Jobs. We do it for the others.
    expiry = () if resource == JOBS else ("delete",)
    return (
        Rule(resource, ("get", "list", "watch", *expiry)),
        Rule(resource, ("update",), "status"),
        Rule(PODS, ("get", "list", "watch", "create", "patch", "delete")),
        Rule(EVENTS, ("create", "patch")),
    )


def owner_rule(resource: Resource) -> Rule:
    """Needed only under OwnerReferencesPermissionEnforcement, to set blockOwnerDeletion on pods."""
    return Rule(resource, ("update",), "finalizers")
