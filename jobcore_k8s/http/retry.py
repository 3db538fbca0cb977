"""Which failed requests are sent again, and when.

A write is resent only if it is known not to have applied. So the last attempt's error tells the
whole truth, and a caller never takes the echo of its own write for a conflict. Retries are few
and brief, since a controller that syncs again works from fresher facts.
"""

import logging
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_before_delay

from jobcore.backend import ApiError, BackendError, TransportError

logger = logging.getLogger(__name__)

T = TypeVar("T")
RetryRule = Callable[[BaseException, bool], bool]
"""Takes a failure, and whether the request was a write."""

_ATTEMPTS = 3
_ATTEMPTS_WHEN_TOLD_TO_WAIT = 11  # As for kubectl.
_NOTICEABLE_WAIT = 3.0
_FIRST_PAUSE = 0.05


def when_safe(error: BaseException, write: bool) -> bool:
    if isinstance(error, ApiError):
        transient = error.code in (408, 429, 500, 502, 503, 504)
    elif isinstance(error, TransportError):
        # After a timeout, the caller has waited long enough.
        transient = not isinstance(error.__cause__, TimeoutError)
    else:
        return False
    return transient and not (write and error.may_have_applied)


def unless_throttled(error: BaseException, write: bool) -> bool:
    """`when_safe`, but a write's 429 is raised at once, for a caller that slows down by itself."""
    throttled = write and isinstance(error, ApiError) and error.code == 429
    return not throttled and when_safe(error, write)


def never(error: BaseException, write: bool) -> bool:
    return False


async def retry(
    failure: BackendError,
    attempt: Callable[[], Awaitable[T]],
    should_retry: Callable[[BaseException], bool],
    seconds: float,
) -> T:
    """Retry after `failure`. The caller makes the first attempt, which keeps a success cheap."""
    failures = [failure]

    async def replay_then_attempt() -> T:
        if failures:
            raise failures.pop()
        return await attempt()

    retrying = AsyncRetrying(
        retry=retry_if_exception(should_retry),
        wait=_pause,
        stop=lambda state: _tried_enough(state) or stop_before_delay(seconds)(state),
        before_sleep=_explain_pause,
        reraise=True,
    )
    return await retrying(replay_then_attempt)


def _retry_after(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return error.retry_after if isinstance(error, BackendError) else 0


def _tried_enough(state: RetryCallState) -> bool:
    most = _ATTEMPTS_WHEN_TOLD_TO_WAIT if _retry_after(state) else _ATTEMPTS
    return state.attempt_number >= most


def _pause(state: RetryCallState) -> float:
    growth = 2 ** (min(state.attempt_number, _ATTEMPTS) - 1)
    return _retry_after(state) + float(_FIRST_PAUSE * growth * random.uniform(1, 2))


def _explain_pause(state: RetryCallState) -> None:
    if (seconds := _retry_after(state)) and state.idle_for >= _NOTICEABLE_WAIT:
        logger.warning("The cluster is busy, and asks us to wait %g s", seconds)
