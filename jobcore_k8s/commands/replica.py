"""The life of one process that runs a Manager: `jobcore run`, or an operator."""

import asyncio
import gc
import logging
import signal
from argparse import Namespace
from collections.abc import Callable

from attrs import frozen

from jobcore import Backend
from jobcore.cli import CommandError
from jobcore.runtime import LeadershipLost, Manager
from jobcore.runtime.service import ListenError
from jobcore.runtime.signals import stopped_by
from jobcore_k8s.commands.connection import connect, run_async
from jobcore_k8s.commands.installation import Lease
from jobcore_k8s.commands.log_format import log_to_stderr
from jobcore_k8s.commands.preflight import check_cluster
from jobcore_k8s.commands.shard import Shard

logger = logging.getLogger(__name__)

_LOST_LEASE = 1


@frozen
class Replica:
    """`shard` is given by the Job controller, whose start has checks of its own."""

    _arguments: Namespace
    _make_manager: Callable[[Backend], Manager]
    _program: str
    _lease_name: str
    _shard: Shard | None = None

    def run(self) -> None:
        log_to_stderr(self._arguments.log_format, self._arguments.log_level)
        # A cache is many long-lived objects with few cycles, which the default scans too often.
        gc.set_threshold(20_000)
        run_async(self._run_until_terminated())

    async def _run_until_terminated(self) -> None:
        # Not Manager.run: a signal must also stop a slow login, and Ctrl-C has its own exit status.
        with stopped_by(signal.SIGTERM, signal.SIGINT) as received:
            await self._run()
        logger.info("Stopped")
        if signal.SIGINT in received:
            raise KeyboardInterrupt

    async def _run(self) -> None:
        connecting = connect(self._arguments, qps=self._arguments.qps, for_controller=True)
        async with connecting as cluster:
            manager = self._make_manager(cluster)
            lease = self._lease(manager, cluster.default_namespace)
            manager.lease = None  # The right to the lease is checked by its name.
            rights, own_preflight = manager.rights(), manager.preflight

            async def preflight() -> None:
                await check_cluster(cluster, rights, lease, self._shard, self._program)
                if own_preflight:
                    await own_preflight()
                gc.freeze()  # What has been imported by now is never garbage.

            manager.lease, manager.preflight = lease, preflight
            manager.listen = self._arguments.listen or manager.listen
            try:
                async with manager:
                    await asyncio.Future()
            except LeadershipLost as error:
                raise CommandError(str(error), _LOST_LEASE) from None
            except ListenError as error:
                raise CommandError(str(error)) from None

    def _lease(self, manager: Manager, default_namespace: str) -> Lease | None:
        if self._arguments.no_leader_elect:
            return None
        namespace, name = manager.lease or (
            min(manager.namespaces, default=default_namespace),
            self._lease_name,
        )
        return Lease(
            self._arguments.lease_namespace or namespace, self._arguments.lease_name or name
        )
