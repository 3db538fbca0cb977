"""The life of one `jobcore run` process: a Manager with the Job controller as its one part."""

import asyncio
import gc
import logging
import signal
from argparse import Namespace

from jobcore import BATCH_JOB, JOB, JOBS, Backend, Controller, Policy
from jobcore.cli import CommandError
from jobcore.runtime import LeadershipLost, Manager
from jobcore.runtime.service import ListenError
from jobcore.runtime.signals import stopped_by
from jobcore_k8s.commands.connection import connect
from jobcore_k8s.commands.preflight import check_cluster
from jobcore_k8s.commands.shard import Lease, Shard

logger = logging.getLogger(__name__)

_LOST_LEASE = 1


class Replica:
    def __init__(self, arguments: Namespace, shard: Shard, policy: Policy) -> None:
        self._arguments = arguments
        self._shard = shard
        self._policy = policy

    async def run_until_terminated(self) -> None:
        # Not Manager.run: a signal must also stop a slow login, and Ctrl-C has its own exit status.
        with stopped_by(signal.SIGTERM, signal.SIGINT) as received:
            await self._run()
        logger.info("Stopped")
        if signal.SIGINT in received:
            raise KeyboardInterrupt

    async def _run(self) -> None:
        connecting = connect(self._arguments, qps=self._arguments.qps, for_controller=True)
        async with connecting as cluster:
            lease = self._lease(cluster.default_namespace)

            async def preflight() -> None:
                await check_cluster(cluster, self._shard, lease)
                _collect_garbage_less_often()

            manager = Manager(
                cluster,
                self._controller(cluster),
                self._announce,
                lease=(lease.namespace, lease.name) if lease else None,
                listen=self._arguments.listen,
                preflight=preflight,
                wait_for_crds=False,
            )
            try:
                async with manager:
                    await asyncio.Future()
            except LeadershipLost as error:
                raise CommandError(str(error), _LOST_LEASE) from None
            except ListenError as error:
                raise CommandError(str(error)) from None

    def _lease(self, default_namespace: str) -> Lease | None:
        if self._arguments.no_leader_elect:
            return None
        namespace = min(self._shard.namespaces, default=default_namespace)
        return Lease(
            self._arguments.lease_namespace or namespace,
            self._arguments.lease_name or self._shard.lease_name,
        )

    def _controller(self, backend: Backend) -> Controller:
        shard = self._shard
        return Controller(
            backend,
            kind=JOB if shard.resource == JOBS else BATCH_JOB,
            managed_by=shard.managed_by,
            namespaces=sorted(shard.namespaces),
            selector=shard.selector,
            policy=self._policy,
            workers=self._arguments.workers,
        )

    async def _announce(self, _: Backend) -> None:
        logger.info("Managing %s", self._shard)


def _collect_garbage_less_often() -> None:
    """Decoded JSON is many containers and no cycles, so the default pace only burns CPU."""
    gc.freeze()
    gc.set_threshold(20_000)
