"""What faults do to one client's watches, whether it is a process in Python or an HTTP client."""

from __future__ import annotations

from typing import get_args

from jobcore import Clock, Json, Resource, TransportError
from jobcore_fake.api import errors
from jobcore_fake.faults.dice import Dice
from jobcore_fake.faults.values import WatchFault

_WATCH_FAULTS: tuple[WatchFault, ...] = get_args(WatchFault)
_DEAD_CONNECTION_SECONDS = 900  # About when TCP gives up.


class WatchFaults:
    def __init__(self, dice: Dice, clock: Clock, client: str) -> None:
        self._dice = dice
        self._clock = clock
        self._client = client
        self._oldest_version: dict[Resource, int] = {}

    def check_version(self, resource: Resource, version: str) -> None:
        """Raises a 410 for a watch that would resume from before one that was made to expire."""
        oldest = self._oldest_version.get(resource, 0)
        if version.isdecimal() and 0 < int(version) < oldest:
            raise errors.expired(f"too old resource version: {version} ({oldest})")

    async def before_event(self, resource: Resource, metadata: Json) -> None:
        """May hold the event up, or end its watch with a 410 or a TransportError."""
        fault = self._dice.strike(_WATCH_FAULTS, self._client, "watch", resource, metadata["name"])
        if fault is None:
            return
        silent = fault.fault == "watch_silent"
        await self._clock.sleep(_DEAD_CONNECTION_SECONDS if silent else fault.seconds)
        if fault.fault == "watch_expired":
            self._oldest_version[resource] = int(metadata["resourceVersion"])
            raise errors.expired(f"too old resource version ({metadata['resourceVersion']})")
        if fault.fault != "watch_lag":
            raise TransportError("the connection broke")
