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
    """The rights that the controller needs. If any is missing, the controller refuses to start."""
    # Kubernetes honours ttlSecondsAfterFinished only on its own Jobs. We do it for the others.
    expiry = () if resource == JOBS else ("delete",)
    return (
        Rule(resource, ("get", "list", "watch", *expiry)),
        Rule(resource, ("update",), "status"),
        Rule(PODS, ("get", "list", "watch", "create", "patch", "delete")),
        Rule(EVENTS, ("create", "patch")),
    )


def optional_rules(resource: Resource) -> dict[Rule, str]:
    """The rights that the controller can start without, each with the feature that needs it."""
    rules = {Rule(EVENTS, ("list",)): "a Job will not say why a volume does not mount"}
    if resource == JOBS:
        rules[Rule(JOBS, ("delete",))] = "ttl-after-success and ttl-after-failure will not work"
    return rules


def granted_rules(resource: Resource) -> tuple[Rule, ...]:
    return (
        *work_rules(resource),
        *optional_rules(resource),
        # Under OwnerReferencesPermissionEnforcement, to set blockOwnerDeletion on pods.
        Rule(resource, ("update",), "finalizers"),
    )
