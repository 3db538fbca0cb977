"""The part of a kubelet's own API from which kube-apiserver reads logs."""

import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path

from aiohttp import web

from jobcore import PODS, ApiError
from jobcore_fake.api import LogSource, Objects
from jobcore_fake.api.errors import not_found
from jobcore_fake.server.query import Query, log_options


@asynccontextmanager
async def serving_logs(
    folder: Path, api: Objects, source: Callable[[], LogSource]
) -> AsyncIterator[int]:
    """Gives the loopback port. A client needs the certificate in the control plane's folder."""

    async def answer(request: web.Request) -> web.StreamResponse:
        namespace, name, container = request.match_info.values()
        try:
            if (pod := api.peek(PODS, namespace, name)) is None:
                raise not_found(PODS, name)
            options = log_options(Query(request.rel_url.raw_query_string), name, api.clock.now())
            chunks = source()(pod, container, options)
        except ApiError as error:
            return web.Response(status=error.code, text=error.message)
        response = web.StreamResponse()
        with suppress(ConnectionError):
            await response.prepare(request)
            async with aclosing(chunks):
                async for chunk in chunks:
                    await response.write(chunk)
        return response

    async def refuse(_: web.Request) -> web.Response:
        return web.Response(status=400, text="jobcore's scripted node serves only logs")

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "authority.crt")
    tls.load_cert_chain(folder / "server.crt", folder / "server.key")
    tls.verify_mode = ssl.CERT_REQUIRED
    app = web.Application()
    app.router.add_get("/containerLogs/{namespace}/{pod}/{container}", answer)
    app.router.add_route("*", "/{anything:.*}", refuse)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
