"""Label selectors, as a Job's spec.selector states them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from attrs import field, frozen

from jobcore.model.wire import Json


@frozen
class Requirement:
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        match self.operator:
            case "In":
                return labels.get(self.key) in self.values
            case "NotIn":
                return labels.get(self.key) not in self.values
            case _:
                return (self.key in labels) == (self.operator == "Exists")

    def __str__(self) -> str:
        if self.operator in ("In", "NotIn"):
            return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"
        return self.key if self.operator == "Exists" else f"!{self.key}"


@frozen(slots=False)
class Selector:
    """`str()` gives the form that a list or watch request takes."""

    labels: Mapping[str, str] = field(factory=dict)
    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def from_json(cls, selector: Json) -> Selector:
        return cls(
            selector.get("matchLabels") or {},
            tuple(
                Requirement(each["key"], each["operator"], tuple(each.get("values") or ()))
                for each in selector.get("matchExpressions") or ()
            ),
        )

    def matches(self, labels: Mapping[str, str]) -> bool:
        # Plain loops: a sync calls this for every pod, and a generator would double its cost.
        for key in self.labels:
            if labels.get(key) != self.labels[key]:
                return False
        for requirement in self.requirements:  # noqa: SIM110
            if not requirement.matches(labels):
                return False
        return True

    def __str__(self) -> str:
        pairs = (f"{key}={value}" for key, value in self.labels.items())
        return ",".join((*pairs, *map(str, self.requirements)))
