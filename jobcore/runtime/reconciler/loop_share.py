"""Keeps calls that block the event loop from starving the lease and the watches."""

import asyncio
import types
from collections.abc import Callable, Coroutine, Generator
from typing import Any

from jobcore.clock import Clock

_BUSY_SECONDS = 0.1
_FREE_TURNS = 20  # Enough for the loop to send a request, or to read a reply and act on it.


class LoopShare:
    """After calls have held the loop for a tenth of a second, all of them wait for a few turns.

    asyncio runs every ready task in each turn. Without this, 16 calls that block for 0.2 s make a
    turn last 3.2 s, and renewing a lease takes several turns.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._busy = 0.0
        self._line = asyncio.Lock()

    async def run(self, call: Callable[[], Coroutine[Any, Any, None]]) -> None:
        await self._give_way()
        await self._step_by_step(call())

    async def _give_way(self) -> None:
        if self._busy < _BUSY_SECONDS:
            return
        async with self._line:
            if self._busy >= _BUSY_SECONDS:
                for _ in range(_FREE_TURNS):
                    await asyncio.sleep(0)
                self._busy = 0

    @types.coroutine
    def _step_by_step(self, call: Coroutine[Any, Any, None]) -> Generator[Any, None, None]:
        """Await the call, and give way before each step: it may block after any of its awaits."""
        thrown: BaseException | None = None
        while True:
            began = self._clock.monotonic()
            try:
                awaited = call.send(None) if thrown is None else call.throw(thrown)
            except StopIteration:
                return
            finally:
                self._busy += self._clock.monotonic() - began
                thrown = None
            try:
                yield awaited
                yield from self._give_way().__await__()
            except BaseException as error:
                thrown = error
