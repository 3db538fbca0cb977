"""Watches from outside, by its clock and its metrics, how a controller paces failed syncs."""

from collections import Counter

from jobcore import Clock
from tests.simulation.objects import require


class RetryWitness(Clock):
    """The timer that follows a `retried` is the key's backoff. Its date is `skew` seconds ahead."""

    def __init__(self, clock, oracle, skew):
        self._clock, self._oracle, self._skew = clock, oracle, skew
        self._failures = Counter()
        self._retried = None

    def now(self):
        return self._clock.now() + self._skew

    def monotonic(self):
        return self._clock.monotonic()

    def call_later(self, delay, callback, *, background=False):
        if self._retried:
            failures = self._failures[self._retried]
            full = min(60, 2 ** (failures - 1))
            self._oracle.reached["repeated sync failure"] += failures > 2
            with self._oracle.judging():
                paced = 0.75 * full <= delay <= full
                require(paced, "API backoff", f"{delay:.1f}s after {failures} failed syncs")
        return self._clock.call_later(delay, callback, background=background)

    def queue(self, name):
        return self

    def retried(self, key):
        self._failures[key] += 1
        self._retried = key

    def finished(self, key):
        if self._retried != key:
            del self._failures[key]
        self._retried = None

    def _ignore(self, *_):
        pass

    added = started = synced = job_changed = pod_created = _ignore
