"""Every right that the controller uses. `manifests` grants these, and `run` checks for them."""

from attrs import frozen

from jobcore.model.resources import EVENTS, JOBS, LEASES, PODS, Resource


@frozen
class Rule:
    resource: Resource
    verbs: tuple[str, ...]
    subresource: str = ""


LEASE_RULE = Rule(LEASES, ("get", "create", "patch"))
# For ttl-after-success and ttl-after-failure. Older installations lack it, and still start.
JOB_EXPIRY_RULE = Rule(JOBS, ("delete",))


def work_rules(resource: Resource) -> tuple[Rule, ...]:
    """Without any of these, the controller refuses to start."""
    # Kubernetes honours ttlSecondsAfterFinished only on its own Jobs. We do it for the others.
    expiry = () if resource == JOBS else ("delete",)
    return (
        Rule(resource, ("get", "list", "watch", *expiry)),
        Rule(resource, ("update",), "status"),
        Rule(PODS, ("get", "list", "watch", "create", "patch", "delete")),
        Rule(EVENTS, ("create", "patch")),
    )


def granted_rules(resource: Resource) -> tuple[Rule, ...]:
    return (
        *work_rules(resource),
        *([JOB_EXPIRY_RULE] if resource == JOBS else []),
        # Under OwnerReferencesPermissionEnforcement, to set blockOwnerDeletion on pods.
        Rule(resource, ("update",), "finalizers"),
    )
