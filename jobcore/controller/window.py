"""How many writes a controller has in flight: enough to fill the link, and fewer when throttled."""

import asyncio
import math
from collections import deque

from jobcore.backend import ApiError, Backend
from jobcore.controller.sending import send_request
from jobcore.model.wire import Json
from jobcore.sync.requests import Request

MOST_IN_FLIGHT = 128
LEAST_PER_JOB, MOST_PER_JOB = 16, 96  # One Job never takes the whole window.
# About what an API server can take. Writes beyond this rate would only queue at the server, and
# each would cost a connection.
_WRITES_PER_SECOND = 2000
_FORGET_AFTER = 60
_CROWD, _QUEUEING_SECONDS = 8, 0.005


class WriteWindow:
    """Writes start in the order of asking. A 429 halves the window, and successes widen it."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._clock = backend.clock
        self._size = float(MOST_IN_FLIGHT)
        self._in_flight = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._halved_at = -math.inf
        self._quickest, self._quickest_at = 0.0, -math.inf
        self._latest = 0.0

    @property
    def per_job(self) -> int:
        """Enough writes to fill the link, whose round trip is the quickest recent reply's."""
        to_fill_link = math.ceil(self._quickest * _WRITES_PER_SECOND)
        return min(max(to_fill_link, LEAST_PER_JOB), MOST_PER_JOB, int(self._size))

    @property
    def server_is_busy(self) -> bool:
        """Whether our writes are queueing at the server, so that skipping one speeds up others."""
        return self._in_flight >= _CROWD and self._latest > self._quickest + _QUEUEING_SECONDS

    async def send(self, request: Request) -> Json:
        if self._waiting or self._in_flight >= int(self._size):
            await self._wait_for_turn()
        else:
            self._in_flight += 1
        sent_at = self._clock.monotonic()
        try:
            reply = await send_request(self._backend, request)
        except ApiError as error:
            # A 429 for a write that was sent before the last halving must not halve it again.
            if error.code == 429 and sent_at > self._halved_at:
                self._size = max(1, min(self._size, self._in_flight) / 2)
                self._halved_at = self._clock.monotonic()
            raise
        else:
            now = self._clock.monotonic()
            self._size = min(MOST_IN_FLIGHT, self._size + 1 / math.sqrt(self._size))
            self._latest = now - sent_at
            if self._latest <= self._quickest or now > self._quickest_at + _FORGET_AFTER:
                self._quickest, self._quickest_at = self._latest, now
            return reply
        finally:
            self._pass_turn()

    async def _wait_for_turn(self) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # This write was given its turn just before the cancellation.
                self._pass_turn()
            raise

    def _pass_turn(self) -> None:
        self._in_flight -= 1
        while self._waiting and self._in_flight < int(self._size):
            if not (turn := self._waiting.popleft()).cancelled():
                self._in_flight += 1
                turn.set_result(None)
