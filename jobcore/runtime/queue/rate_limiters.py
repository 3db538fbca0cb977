"""Rate limiters: how long a key waits before its next try."""

from collections.abc import Hashable
from random import Random
from typing import Protocol

from jobcore.clock import Clock, SystemClock

_LARGEST_EXPONENT = 200  # 2.0 ** 1024 overflows.


class RateLimiter(Protocol):
    """Decides how long a WorkQueue holds back a key that has failed."""

    def delay(self, key: Hashable) -> float:
        """Count one more failure of the key, and return the seconds that it must wait."""

    def forget(self, key: Hashable) -> None:
        """Drop the key's failures."""


class ExponentialBackoff:
    """`base` seconds, doubled for each earlier failure of the key, up to `cap`.

    Given a `jitter` source, each delay is cut by up to a quarter, so that keys which failed
    together do not return together.
    """

    def __init__(
        self, base: float = 0.005, cap: float = 1000, jitter: Random | None = None
    ) -> None:
        if not 0 <= base <= cap:
            raise ValueError(f"base must be from 0 to the cap of {cap}, not {base}")
        self._base = base
        self._cap = cap
        self._jitter = jitter
        self._failures: dict[Hashable, int] = {}

    def delay(self, key: Hashable) -> float:
        earlier = self._failures.get(key, 0)
        self._failures[key] = earlier + 1
        delay = min(self._cap, self._base * 2.0 ** min(earlier, _LARGEST_EXPONENT))
        return delay * self._jitter.uniform(0.75, 1) if self._jitter else delay

    def forget(self, key: Hashable) -> None:
        self._failures.pop(key, None)


class TokenBucket:
    """`rate` tries a second over all keys, after a first `burst`. Each call reserves its turn."""

    def __init__(self, rate: float = 10, burst: int = 100, clock: Clock | None = None) -> None:
        if not (rate > 0 and burst >= 1):
            raise ValueError(f"rate must be above 0 and burst at least 1, not {rate} and {burst}")
        self._rate = rate
        self._burst = burst
        self._clock = clock or SystemClock()
        self._tokens = float(burst)
        self._counted_at = self._clock.monotonic()

    def delay(self, key: Hashable = None) -> float:
        now = self._clock.monotonic()
        self._tokens = min(self._burst, self._tokens + (now - self._counted_at) * self._rate) - 1
        self._counted_at = now
        return max(0.0, -self._tokens / self._rate)

    def forget(self, key: Hashable) -> None:
        """Spent tokens belong to no key, so there is nothing to drop."""


class MaxOf:
    """The longest delay of several limiters, all of which count the failure."""

    def __init__(self, first: RateLimiter, *others: RateLimiter) -> None:
        self._limiters = (first, *others)

    def delay(self, key: Hashable) -> float:
        return max(limiter.delay(key) for limiter in self._limiters)

    def forget(self, key: Hashable) -> None:
        for limiter in self._limiters:
            limiter.forget(key)
