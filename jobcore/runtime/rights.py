"""What a runnable needs to be allowed, from which RBAC is made and checked."""

from collections.abc import Iterable

from attrs import field, frozen

from jobcore.conversion import any_resource
from jobcore.model.resources import EVENTS, LEASES, Resource


def _words(given: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(given.split() if isinstance(given, str) else given)


@frozen
class Right:
    """Verbs on a resource, such as `Right(PODS, "get", "log")` or `Right(NODES, "get patch")`.

    Among a Manager's `rights`, one that names no `namespaces` holds in the Manager's.
    """

    resource: Resource = field(converter=any_resource)
    verbs: tuple[str, ...] = field(converter=_words)
    subresource: str = ""
    namespaces: tuple[str, ...] = field(default=(), converter=_words, kw_only=True)
    without_it: str = field(default="", kw_only=True)
    """What is lost without it, if the program can start all the same."""


LEASE_RIGHT = Right(LEASES, "get create patch")
EVENTS_RIGHT = Right(EVENTS, "create patch")


def finalizers_right(owner: Resource) -> Right:
    loss = "if OwnerReferencesPermissionEnforcement is on, no child can be created"
    return Right(owner, "update", "finalizers", without_it=loss)
