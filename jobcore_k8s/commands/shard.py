"""The part of a cluster that one set of replicas manages, and the lease that they compete for."""

import hashlib
import re

import orjson
from attrs import frozen

from jobcore.model.keys import DEFAULT_MANAGER
from jobcore.model.resources import JOBS, Resource


@frozen
class Lease:
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


@frozen
class Shard:
    """No namespaces means all of them. `managed_by` matters only for batch/v1 Jobs."""

    resource: Resource = JOBS
    managed_by: str = DEFAULT_MANAGER
    namespaces: frozenset[str] = frozenset()
    selector: str = ""

    @property
    def lease_name(self) -> str:
        """The same however the flags are spelt. Replicas of different versions must agree on it."""
        name = controller_name(self.resource)
        if self == Shard(self.resource):
            return name
        identity = [self.managed_by, sorted(self.namespaces), _terms(self.selector)]
        return f"{name}-{hashlib.sha256(orjson.dumps(identity)).hexdigest()[:12]}"

    def __str__(self) -> str:
        manager = f" with managedBy {self.managed_by}" if self.resource == JOBS else ""
        selector = f" matching {self.selector}" if self.selector else ""
        places = ", ".join(sorted(self.namespaces)) or "all namespaces"
        return f"{self.resource}{manager}{selector} in {places}"


def controller_name(resource: Resource) -> str:
    return "jobcore" if resource == JOBS else f"jobcore-{resource.plural}"


def _terms(selector: str) -> list[list[str]]:
    """A selector's requirements, free of order and spacing: "a in (y, x)" is [a in, x, y]."""
    terms = set()
    for term in re.findall(r"(?:[^,(]|\([^)]*\))+", selector.replace("==", "=")):
        head, _, values = term.partition("(")
        words = " ".join(re.findall(r"[^\s=!<>]+|[=!<>]+", head))
        terms.add((words, *sorted(set(re.findall(r"[^\s,)]+", values)))))
    return [list(term) for term in sorted(terms)]
