"""The controller, in this process, on a Backend of your own. It must run in real time."""

import asyncio
import pkgutil
import secrets
import time
from contextlib import asynccontextmanager

from jobcore import NAMESPACES, Controller, SystemClock
from jobcore_fake import FakeBackend
from jobcore_fake.api import ApiServer
from tests.support.kubelet import ScriptedKubelet

from .workloads import Workload, check, run_jobs

MANAGER = "jobcore.dev/benchmark"  # So that a controller which is installed there stays out of it.


@asynccontextmanager
async def example():
    """What --backend names: a function that gives an async context manager around a Backend."""
    yield FakeBackend(ApiServer(SystemClock()))


def backend(factory: str, workloads: list[Workload]):
    for workload in workloads:
        seconds = asyncio.run(_run(pkgutil.resolve_name(factory), workload))
        yield workload.name, {"s": seconds, "pods/s": workload.pods / seconds}


async def _run(connect, workload: Workload) -> float:
    namespace = f"jobcore-bench-{secrets.token_hex(4)}"
    async with connect() as backend:
        await backend.create(NAMESPACES, None, {"metadata": {"name": namespace}})
        controller = Controller(backend, managed_by=MANAGER, namespaces=[namespace])
        try:
            async with controller, ScriptedKubelet(backend, namespace) as kubelet:
                start = time.perf_counter()
                await run_jobs(backend, namespace, workload.manifests(MANAGER))
                seconds = time.perf_counter() - start
        finally:
            await backend.delete(NAMESPACES, None, namespace)
    check("pods", len(kubelet.seen), workload.pods)
    return seconds
