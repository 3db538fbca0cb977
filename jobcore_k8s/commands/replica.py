"""The life of one `jobcore run` process: check, stand by, lead, stop."""

from __future__ import annotations

import asyncio
import gc
import logging
import random
import signal
from argparse import Namespace
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING

from jobcore import (
    BATCH_JOB,
    JOB,
    JOBS,
    LEASES,
    ApiError,
    Backend,
    BackendError,
    Controller,
    Policy,
)
from jobcore.cli import CommandError
from jobcore.runtime import LeaderElector, LeadershipLost
from jobcore_k8s.commands.connection import connect
from jobcore_k8s.commands.preflight import check_cluster
from jobcore_k8s.commands.shard import Lease, Shard

if TYPE_CHECKING:
    from jobcore.metrics import PrometheusMetrics

logger = logging.getLogger(__name__)

_LOST_LEASE = 1
_OUTAGE_PAUSE = (1, 3)


class Replica:
    def __init__(self, arguments: Namespace, shard: Shard, policy: Policy) -> None:
        self._arguments = arguments
        self._shard = shard
        self._policy = policy
        self._standing_by = False
        self._terminating = False
        self._controller: Controller | None = None
        self._metrics: PrometheusMetrics | None = None

    def is_ready(self) -> bool:
        """A standby is ready, or a rolling update would wait for ever for it to lead."""
        return self._standing_by or (self._controller is not None and self._controller.ready)

    async def run_until_terminated(self) -> None:
        task = asyncio.current_task()
        assert task
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self._terminate, task)
        try:
            await self._run()
        except asyncio.CancelledError:
            if not self._terminating:
                raise
            logger.info("Stopped")

    def _terminate(self, task: asyncio.Task[object]) -> None:
        if not self._terminating:  # A second cancellation would cut the handover short.
            self._terminating = True
            task.cancel()

    async def _run(self) -> None:
        async with AsyncExitStack() as stack:
            if self._arguments.listen:
                await self._listen(stack)
            cluster = await stack.enter_async_context(
                connect(self._arguments, qps=self._arguments.qps)
            )
            lease = self._lease(cluster.default_namespace)
            await check_cluster(cluster, self._shard, lease)
            _collect_garbage_less_often()
            await (self._lead(cluster, lease) if lease else self._control(cluster))

    def _lease(self, default_namespace: str) -> Lease | None:
        if self._arguments.no_leader_elect:
            return None
        namespace = min(self._shard.namespaces, default=default_namespace)
        return Lease(
            self._arguments.lease_namespace or namespace,
            self._arguments.lease_name or self._shard.lease_name,
        )

    async def _lead(self, backend: Backend, lease: Lease) -> None:
        """A lease that lapses in an outage is taken up again. One that another took is lost."""
        identity = None
        while True:
            logger.info("Waiting for the lease %s", lease)
            leader = LeaderElector(backend, lease.namespace, lease.name, identity=identity)
            identity = leader.identity
            self._standing_by = True
            with suppress(LeadershipLost):
                async with leader:
                    self._standing_by = False
                    await self._control(leader.backend)
            self._controller = None
            logger.warning("Stopped all work: the lease %s is no longer ours", lease)
            holder = await _holder_once_reachable(backend, lease)
            if holder != identity:
                raise CommandError(
                    f"lost the lease {lease} to {holder or 'another process'}", _LOST_LEASE
                )

    async def _control(self, backend: Backend) -> None:
        shard = self._shard
        self._controller = Controller(
            backend,
            kind=JOB if shard.resource == JOBS else BATCH_JOB,
            managed_by=shard.managed_by,
            namespaces=sorted(shard.namespaces),
            selector=shard.selector,
            policy=self._policy,
            workers=self._arguments.workers,
            metrics=self._metrics,
        )
        async with self._controller:
            logger.info("Managing %s", shard)
            await self._controller.run_forever()

    async def _listen(self, stack: AsyncExitStack) -> None:
        from prometheus_client import CollectorRegistry, Gauge, ProcessCollector

        from jobcore.metrics import PrometheusMetrics
        from jobcore_k8s.commands.endpoint import serve_endpoint

        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._metrics = PrometheusMetrics(registry)
        if not self._arguments.no_leader_elect:
            leading = Gauge(
                "leader_election_master_status",
                "1 on the replica that holds the lease, 0 on a standby.",
                ["name"],
                registry=registry,
            ).labels(self._arguments.lease_name or self._shard.lease_name)
            leading.set_function(lambda: self._controller is not None)
        host, port = self._arguments.listen
        await stack.enter_async_context(serve_endpoint(host, port, registry, self.is_ready))


async def _holder_once_reachable(backend: Backend, lease: Lease) -> str | None:
    while True:
        try:
            stored = await backend.get(LEASES, lease.namespace, lease.name)
        except BackendError as error:
            if isinstance(error, ApiError) and error.code == 404:
                return None
            logger.warning("Cannot read the lease: %s", error)
            await backend.clock.sleep(random.uniform(*_OUTAGE_PAUSE))
        else:
            holder: str | None = stored.get("spec", {}).get("holderIdentity")
            return holder


def _collect_garbage_less_often() -> None:
    """Decoded JSON is many containers and no cycles, so the default pace only burns CPU."""
    gc.freeze()
    gc.set_threshold(20_000)
