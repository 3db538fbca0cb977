"""The time by the API server's clock, which stamps the objects whose ages the rules measure."""

import asyncio
import logging
import math

from jobcore.backend import Backend, BackendError
from jobcore.backend_wrapper import BackendWrapper, MissingVerb
from jobcore.model.wire import Json, format_duration, parse_time

logger = logging.getLogger(__name__)

MEASURE_EVERY, RETRY_AFTER, LONGEST_WAIT = 300, 10, 5
_TOLERANCE = 1  # Clocks this close are taken to agree.


class ServerTime:
    """Our own clock plus an offset.

    The offset comes from the backend's `server_time()`, if it has one, and is checked against the
    creationTimestamp of every pod that we create.
    """

    def __init__(self, backend: Backend) -> None:
        self._clock = backend.clock
        self._ask = BackendWrapper(backend).server_time
        self._offset = 0.0
        self._warning: str | None = None
        self._due_at = -math.inf
        self._epoch = self._own_epoch()
        self._measuring = asyncio.Lock()

    def now(self) -> float:
        return self._clock.now() + self._offset

    @property
    def is_due(self) -> bool:
        """Whether to `measure`: at first, now and then, and when our clock has been set."""
        was_set = abs(self._own_epoch() - self._epoch) > _TOLERANCE
        return was_set or self._clock.monotonic() >= self._due_at

    async def measure(self) -> None:
        async with self._measuring:
            if not self.is_due:
                return
            asked_at, pause = self._clock.now(), float(MEASURE_EVERY)
            try:
                async with self._clock.timeout(LONGEST_WAIT):
                    self._compare(await self._ask(), asked_at)
            except MissingVerb:
                pause = math.inf
            except (BackendError, TimeoutError) as error:
                logger.info("Cannot read the API server's clock: %r", error)
                pause = RETRY_AFTER
            self._due_at, self._epoch = self._clock.monotonic() + pause, self._own_epoch()

    def compare_with_created(self, obj: Json, asked_at: float) -> None:
        if stamp := obj["metadata"].get("creationTimestamp"):
            self._compare(parse_time(stamp), asked_at)

    def take_warning(self) -> str | None:
        """The message about a newly found skew. Only the first caller gets it."""
        warning, self._warning = self._warning, None
        return warning

    def _compare(self, stamp: float, asked_at: float) -> None:
        # The server made the stamp between our request and its reply, and cut it to a second.
        least, most = stamp - self._clock.now(), stamp + 1 - asked_at
        if least - _TOLERANCE <= self._offset <= most + _TOLERANCE:
            return
        self._offset = 0 if least - _TOLERANCE <= 0 <= most + _TOLERANCE else least
        if self._offset:
            side = "behind" if self._offset > 0 else "ahead of"
            self._warning = (
                f"jobcore's clock is about {format_duration(round(abs(self._offset)))} {side} the "
                "API server's. It goes by the server's"
            )
            logger.warning("Clock skew: %s", self._warning)

    def _own_epoch(self) -> float:
        return self._clock.now() - self._clock.monotonic()
