"""The part of a cluster that one set of replicas manages, and the lease that they compete for."""

import hashlib
import logging
import re

import orjson
from attrs import frozen

from jobcore import BATCH_JOB, JOB, Backend, Controller, Policy
from jobcore.model.keys import DEFAULT_MANAGER
from jobcore.model.resources import JOBS, Resource
from jobcore.model.wire import Json
from jobcore.runtime import Manager
from jobcore.validation.labels import check_selector

logger = logging.getLogger(__name__)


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
        name = "jobcore" if self.resource == JOBS else f"jobcore-{self.resource.plural}"
        if self == Shard(self.resource):
            return name
        identity = [self.managed_by, sorted(self.namespaces), _terms(self.selector)]
        return f"{name}-{hashlib.sha256(orjson.dumps(identity)).hexdigest()[:12]}"

    def manager_on(self, backend: Backend, policy: Policy, workers: int) -> Manager:
        async def announce(_: Backend) -> None:
            logger.info("Managing %s", self)

        controller = Controller(
            backend,
            kind=JOB if self.resource == JOBS else BATCH_JOB,
            managed_by=self.managed_by,
            selector=self.selector,
            policy=policy,
            workers=workers,
        )
        namespaces = sorted(self.namespaces)
        return Manager(backend, controller, announce, namespaces=namespaces, wait_for_crds=False)

    def match_expressions(self) -> list[Json]:
        """The selector as a LabelSelector states it. Raises ValueError for an invalid one."""
        found = [_expression(head, values) for head, *values in _terms(self.selector)]
        for error in check_selector({"matchExpressions": found}, ""):
            raise ValueError(f"{self.selector!r}: {error.detail}")
        return found

    def __str__(self) -> str:
        manager = f" with managedBy {self.managed_by}" if self.resource == JOBS else ""
        selector = f" matching {self.selector}" if self.selector else ""
        places = ", ".join(sorted(self.namespaces)) or "all namespaces"
        return f"{self.resource}{manager}{selector} in {places}"


def _expression(head: str, values: list[str]) -> Json:
    match head.split(), values:
        case [key], []:
            return {"key": key, "operator": "Exists"}
        case ["!", key], []:
            return {"key": key, "operator": "DoesNotExist"}
        case [key, "=" | "!=" as sign, *value], [] if len(value) <= 1:
            operator, values = "In" if sign == "=" else "NotIn", value or [""]
        case [key, "in" | "notin" as word], _:
            operator = "In" if word == "in" else "NotIn"
        case _:
            raise ValueError(
                f"{head!r} is none of KEY, !KEY, KEY=VALUE, KEY!=VALUE, KEY in (...) and "
                "KEY notin (...)"
            )
    return {"key": key, "operator": operator, "values": values}


def _terms(selector: str) -> list[list[str]]:
    """A selector's requirements, free of order and spacing: "a in (y, x)" is [a in, x, y]."""
    terms = set()
    for term in re.findall(r"(?:[^,(]|\([^)]*\))+", selector.replace("==", "=")):
        head, _, values = term.partition("(")
        words = " ".join(re.findall(r"[^\s=!<>]+|[=!<>]+", head))
        terms.add((words, *sorted(set(re.findall(r"[^\s,)]+", values)))))
    return [list(term) for term in sorted(terms)]
