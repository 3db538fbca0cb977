"""Leader election on a Lease, in the record format and with the timing rules of client-go."""

import asyncio
import logging
import math
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from random import Random
from typing import Any

from jobcore.backend import ApiError, Backend, BackendError
from jobcore.backend_wrapper import BackendWrapper, Call
from jobcore.model.resources import LEASES
from jobcore.model.wire import Json
from jobcore.runtime.service import Service, background

logger = logging.getLogger(__name__)

LEASE_LABELS = {"app.kubernetes.io/managed-by": "jobcore"}
_JITTER = 1.2
_RELEASE_SECONDS = 3


class LeadershipLost(BackendError):
    """The lease was not renewed in time, and another replica may be leading. Stop, or exit."""

    @property
    def may_have_applied(self) -> bool:
        return False


class _FencedBackend(BackendWrapper):
    """Refuses every write once the lease may have run out."""

    def __init__(self, inner: Backend, require_leadership: Callable[[], None]) -> None:
        super().__init__(inner)
        self._require_leadership = require_leadership

    async def request(self, call: Call) -> Any:
        if call.is_write:
            self._require_leadership()
        return await super().request(call)


class LeaderElector(Service):
    """Entering it waits for the lease, and leaving it hands the lease over.

    If the lease is lost, the block is cancelled and LeadershipLost is raised. Write through
    `backend`: it refuses as soon as the lease may have run out, even in a process that was
    paused and has not yet noticed.
    """

    def __init__(
        self,
        backend: Backend,
        namespace: str,
        name: str,
        *,
        identity: str | None = None,
        lease_duration: int = 15,
        renew_deadline: float = 10,
        retry_period: float = 2,
    ) -> None:
        if not lease_duration > renew_deadline > _JITTER * retry_period > 0:
            raise ValueError(f"need lease_duration > renew_deadline > {_JITTER} x retry_period > 0")
        self.identity = identity or f"{socket.gethostname()}_{backend.clock.new_uuid()}"
        self.backend: BackendWrapper = _FencedBackend(backend, self._require_leadership)
        self._backend = backend
        self._clock = backend.clock
        self._namespace = namespace
        self._name = name
        self._lease_duration = lease_duration
        self._renew_deadline = renew_deadline
        self._retry_period = retry_period
        self._leads_until = -math.inf
        self._record: Json = {}
        self._record_seen_at = 0.0
        self._version: str | None = None

    @property
    def is_leader(self) -> bool:
        """Whether the lease is certainly still ours."""
        return self._clock.monotonic() < self._leads_until

    def _require_leadership(self) -> None:
        if not self.is_leader:
            raise LeadershipLost(f"lost the lease {self._namespace}/{self._name}")

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        try:
            await self._acquire()
            logger.info("Leading, with the lease %s/%s", self._namespace, self._name)
            async with asyncio.timeout(None) as term, background(self._renew(term)):
                yield
        except TimeoutError:
            if self._leads_until == -math.inf:
                self._require_leadership()
            raise
        finally:
            if self.is_leader:
                await self._release()

    async def _acquire(self) -> None:
        # The host's name is left out, or a replay on another machine would have other jitter.
        random = Random(self.identity.removeprefix(f"{socket.gethostname()}_"))
        while not await self._try(self._renew_deadline / 2, first=True):
            pause = self._retry_period * random.uniform(1, 1 + _JITTER)
            await self._clock.sleep(pause, background=True)

    async def _renew(self, term: asyncio.Timeout) -> None:
        try:
            while self.is_leader:
                await self._clock.sleep(min(self._retry_period, self._left()), background=True)
                if self.is_leader:
                    await self._try(min(self._renew_deadline / 2, self._left()))
        except Exception:
            logger.exception("Cannot renew the lease")
        self._leads_until = -math.inf
        term.reschedule(0)

    def _left(self) -> float:
        return self._leads_until - self._clock.monotonic()

    async def _try(self, limit: float, *, first: bool = False) -> bool:
        """One attempt to take or keep the lease."""
        started = self._clock.monotonic()
        try:
            async with self._clock.timeout(limit):
                claimed = await self._claim()
        except (BackendError, TimeoutError) as error:
            code = error.code if isinstance(error, ApiError) else None
            if first and not self._record and code in (401, 403, 404, 422):
                raise
            if code != 409:
                logger.warning("Cannot claim the lease: %s", str(error) or "no answer in time")
            self._version = None
            return False
        # Counted from before the request, so that our term ends before a rival's wait does.
        self._leads_until = started + self._renew_deadline if claimed else -math.inf
        return claimed

    async def _claim(self) -> bool:
        if not (self.is_leader and self._version):
            await self._read()
        holder = self._record.get("holderIdentity")
        duration = self._record.get("leaseDurationSeconds") or 0
        # Only our own clock is trusted: the record's timestamps come from another machine.
        fresh = self._clock.monotonic() < self._record_seen_at + duration
        if holder and holder != self.identity and fresh:
            return False
        now = self._timestamp()
        record = {
            "holderIdentity": self.identity,
            "leaseDurationSeconds": self._lease_duration,
            "renewTime": now,
        }
        if self._version is None:
            await self._write(record | {"acquireTime": now, "leaseTransitions": 0})
        elif holder != self.identity:
            transitions = self._record.get("leaseTransitions", 0) + 1
            await self._write(record | {"acquireTime": now, "leaseTransitions": transitions})
        else:
            await self._write(record)
        return True

    async def _release(self) -> None:
        self._leads_until = -math.inf
        try:
            async with self._clock.shutdown_timeout(_RELEASE_SECONDS):
                await self._read()
                if self._version and self._record.get("holderIdentity") == self.identity:
                    now = self._timestamp()
                    await self._write(
                        {"holderIdentity": "", "leaseDurationSeconds": 1, "renewTime": now}
                    )
        except (BackendError, TimeoutError) as error:
            logger.warning("Cannot hand the lease over, so it will run out: %s", error)

    async def _read(self) -> None:
        try:
            self._remember(await self._backend.get(LEASES, self._namespace, self._name))
        except ApiError as error:
            if error.code != 404:
                raise
            # Keep the record: the holder of a deleted lease still believes that it leads.
            self._version = None

    async def _write(self, record: Json) -> None:
        if self._version is None:
            lease = {
                "apiVersion": LEASES.api_version,
                "kind": LEASES.kind,
                "metadata": {"name": self._name, "labels": LEASE_LABELS},
                "spec": record,
            }
            self._remember(await self._backend.create(LEASES, self._namespace, lease))
        else:
            patch = {"metadata": {"resourceVersion": self._version}, "spec": record}
            self._remember(await self._backend.patch(LEASES, self._namespace, self._name, patch))

    def _remember(self, lease: Json) -> None:
        self._version = lease["metadata"]["resourceVersion"]
        record = lease.get("spec") or {}
        if record != self._record:
            self._record, self._record_seen_at = record, self._clock.monotonic()

    def _timestamp(self) -> str:
        return datetime.fromtimestamp(self._clock.now(), UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
