"""Which failed requests are sent again, and when.

A write is resent only if it is known not to have applied. So the last attempt's error tells the
whole truth, and a caller never takes the echo of its own write for a conflict. Retries are few
and brief, since a controller that syncs again works from fresher facts.
"""

import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    stop_before_delay,
)

from jobcore.backend import ApiError, BackendError, TransportError

T = TypeVar("T")
RetryRule = Callable[[BaseException, bool], bool]
"""Takes a failure, and whether the request was a write."""

_ATTEMPTS = 3
_BUDGET = 2.5
_FIRST_PAUSE = 0.05


def when_safe(error: BaseException, write: bool) -> bool:
    if isinstance(error, ApiError):
        transient = error.code in (429, 500, 502, 503, 504)
    elif isinstance(error, TransportError):
        # After a timeout, the caller has waited long enough.
        transient = not isinstance(error.__cause__, TimeoutError)
    else:
        return False
    return transient and not (write and error.may_have_applied)


def unless_throttled(error: BaseException, write: bool) -> bool:
    """For a caller that slows its own writes on a 429, and so must see each one."""
    throttled = write and isinstance(error, ApiError) and error.code == 429
    return not throttled and when_safe(error, write)


def never(error: BaseException, write: bool) -> bool:
    return False


async def retry(
    failure: BackendError,
    attempt: Callable[[], Awaitable[T]],
    should_retry: Callable[[BaseException], bool],
) -> T:
    """Go on from a first attempt that failed, so that one that succeeds pays for none of this."""
    failures = [failure]

    async def replay_then_attempt() -> T:
        if failures:
            raise failures.pop()
        return await attempt()

    retrying = AsyncRetrying(
        retry=retry_if_exception(should_retry),
        wait=_pause,
        stop=stop_after_attempt(_ATTEMPTS) | stop_before_delay(_BUDGET),
        reraise=True,
    )
    return await retrying(replay_then_attempt)


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    jitter = _FIRST_PAUSE * 2.0 ** (state.attempt_number - 1) * random.uniform(1, 2)
    return jitter + (error.retry_after if isinstance(error, BackendError) else 0)
