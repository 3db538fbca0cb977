"""A Manager's HTTP endpoint: /metrics, /healthz and /readyz. It needs the metrics extra."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from logging import getLogger

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.exposition import choose_encoder

from jobcore.runtime.service import ListenError

logger = getLogger(__name__)


def process_registry() -> CollectorRegistry:
    """A new registry with this process's CPU, memory and open files."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    return registry


@asynccontextmanager
async def serve_endpoint(
    host: str, port: int, registry: CollectorRegistry, is_ready: Callable[[], bool]
) -> AsyncIterator[None]:
    """Serve on the controllers' event loop, so that /healthz fails when that loop is stuck."""

    async def metrics(request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(registry), headers={"Content-Type": content_type})

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n") if is_ready() else web.Response(status=503, text="wait\n")

    app = web.Application()
    app.add_routes(web.get(f"/{each.__name__}", each) for each in (metrics, healthz, readyz))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host or None, port).start()
        except (OSError, UnicodeError) as error:
            raise ListenError(f"cannot listen on {host}:{port}: {error}") from None
        logger.debug("Listening on %s", runner.addresses)
        yield
    finally:
        await runner.cleanup()
