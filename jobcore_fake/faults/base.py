"""Asking for faults: the methods and checks that `Chaos` and `HttpChaos` share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import get_args

from jobcore import PODS, Resource
from jobcore_fake.faults.schedule import FaultSchedule, OneShot
from jobcore_fake.faults.values import (
    FAULTS_OF,
    Fault,
    Faults,
    Injection,
    RequestFault,
    Verb,
    chances_of,
    require_among,
    require_seconds,
)


class BaseChaos(ABC):
    _schedule: FaultSchedule

    @property
    def faults(self) -> Faults:
        """The chances now in force. Assign to change them.

        Raises ValueError, with the fault's name, for a fault that cannot be injected.
        """
        return self._schedule.faults

    @faults.setter
    def faults(self, faults: Faults) -> None:
        if not isinstance(faults, Faults):
            raise TypeError(f"give the chances as Faults(...), not {faults!r}")
        require_injectable(faults, (), self._why_not_injectable)
        self._schedule.faults = faults

    @property
    def injected(self) -> Sequence[Injection]:
        """Every fault so far, in order. The cluster's timeline shows them too."""
        return self._schedule.injected

    def once(
        self,
        fault: RequestFault,
        verb: Verb | None = None,
        resource: Resource | None = None,
        *,
        skip: int = 0,
        seconds: float | None = None,
    ) -> None:
        """Strike the next request or watch event that matches, after letting `skip` of them by."""
        shot = one_shot(fault, verb, resource, skip, seconds)
        require_injectable(Faults(), [shot], self._why_not_injectable)
        self._schedule.one_shots.append(shot)

    @abstractmethod
    def _why_not_injectable(self, fault: Fault, resource: Resource | None) -> str | None: ...

    def _clear_faults(self) -> None:
        self._schedule.faults = Faults(longest=self.faults.longest)
        self._schedule.one_shots.clear()


def require_injectable(
    faults: Faults,
    shots: Sequence[OneShot],
    why_not: Callable[[Fault, Resource | None], str | None],
) -> None:
    """Raise a ValueError that names every fault for which `why_not` gives a reason."""
    asked: list[tuple[Fault, Resource | None]] = [(fault, None) for fault in chances_of(faults)]
    asked += [(shot.fault, shot.resource) for shot in shots]
    refused: dict[str, list[str]] = {}
    for fault, resource in asked:
        if reason := why_not(fault, resource):
            refused.setdefault(reason, []).append(fault)
    if refused:
        lines = (f"cannot inject {', '.join(names)}: {why}" for why, names in refused.items())
        raise ValueError("; ".join(lines))


def one_shot(
    fault: RequestFault,
    verb: Verb | None,
    resource: Resource | None,
    skip: int,
    seconds: float | None,
) -> OneShot:
    """Check the arguments of `once`."""
    require_among("fault", fault, get_args(RequestFault))
    if verb is not None:
        require_among("verb", verb, FAULTS_OF)
        if fault not in FAULTS_OF[verb]:
            raise ValueError(f"{fault} cannot strike a {verb}")
    if not isinstance(resource, Resource | None):
        raise TypeError(f"resource must be a Resource, such as jobcore.PODS, not {resource!r}")
    if fault == "quota" and resource not in (None, PODS):
        raise ValueError(f"quota cannot strike {resource}, only pods")
    if not (isinstance(skip, int) and skip >= 0):
        raise ValueError(f"skip must be a whole number from 0, not {skip!r}")
    if seconds is not None:
        require_seconds("seconds", seconds)
    return OneShot(fault, verb, resource, skip, seconds)
