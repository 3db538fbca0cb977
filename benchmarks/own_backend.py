"""The controller, in this process, on a Backend of your own. It must run in real time."""

import asyncio
import pkgutil
import secrets
from contextlib import asynccontextmanager

from jobcore import NAMESPACES, Controller, SystemClock
from jobcore_bench import Workload, run_workload
from jobcore_fake import FakeBackend

from .cases import Case

MANAGER = "jobcore.dev/benchmark"  # So that a controller which is installed there stays out of it.


class RealTimeFake(FakeBackend):
    """The fake's API server, with timers in real time. Its timestamps stand still, as skew."""

    clock = SystemClock()

    async def server_time(self) -> float:
        return self.clock.now()


@asynccontextmanager
async def example():
    """What --backend names: a function that gives an async context manager around a Backend."""
    yield RealTimeFake()


def backend(factory: str, cases: list[Case]):
    for case in cases:
        if not case.round_trip:
            seconds = asyncio.run(_run(pkgutil.resolve_name(factory), case.workload))
            yield case.name, {"s": seconds, "pods/s": case.workload.pods / seconds}


async def _run(connect, workload: Workload) -> float:
    namespace = f"jobcore-bench-{secrets.token_hex(4)}"
    async with connect() as backend:
        await backend.create(NAMESPACES, None, {"metadata": {"name": namespace}})
        try:
            async with Controller(backend, managed_by=MANAGER, namespaces=[namespace]):
                return await run_workload(backend, namespace, workload, managed_by=MANAGER)
        finally:
            await backend.delete(NAMESPACES, None, namespace)
