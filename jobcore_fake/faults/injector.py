"""What the two handles on faults share: that for processes in Python, and that for HTTP clients."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import get_args

from jobcore import Resource
from jobcore_fake.faults.dice import Dice, Scripted
from jobcore_fake.faults.values import Faults, Injection, RequestFault, Verb, require_seconds


class Injector:
    _dice: Dice
    _faults_of: Mapping[Verb, Collection[RequestFault]]

    @property
    def faults(self) -> Faults:
        """The chances now in force. Assign to change them."""
        return self._dice.faults

    @faults.setter
    def faults(self, faults: Faults) -> None:
        if not isinstance(faults, Faults):
            raise TypeError(f"give the chances as Faults(...), not {faults!r}")
        self._dice.faults = faults

    @property
    def injected(self) -> Sequence[Injection]:
        """Every fault so far, in order. The cluster's timeline shows them too."""
        return self._dice.injected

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
        self._dice.script.append(self._scripted(fault, verb, resource, skip, seconds))

    def _scripted(
        self,
        fault: RequestFault,
        verb: Verb | None,
        resource: Resource | None,
        skip: int,
        seconds: float | None,
    ) -> Scripted:
        possible = {each for faults in self._faults_of.values() for each in faults}
        require_among("fault", fault, [each for each in get_args(RequestFault) if each in possible])
        if verb is not None:
            require_among("verb", verb, [*self._faults_of])
            if fault not in self._faults_of[verb]:
                raise ValueError(f"{fault} cannot strike a {verb}")
        if not isinstance(resource, Resource | None):
            raise TypeError(f"resource must be a Resource, such as jobcore.PODS, not {resource!r}")
        if not (isinstance(skip, int) and skip >= 0):
            raise ValueError(f"skip must be a whole number from 0, not {skip!r}")
        if seconds is not None:
            require_seconds("seconds", seconds)
        return Scripted(fault, verb, resource, skip, seconds)

    def _stop_striking(self) -> None:
        self.faults = Faults(longest=self.faults.longest)
        self._dice.script.clear()


def require_among(name: str, value: str, allowed: Sequence[str]) -> None:
    if value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
