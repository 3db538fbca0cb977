"""An HTTP server on loopback that answers as a test scripts it, however badly."""

import asyncio
import json
from contextlib import asynccontextmanager

from aiohttp import web
from attrs import frozen


@frozen
class Received:
    method: str
    target: str
    headers: object
    body: bytes
    peer_certificate: dict | None


class StubServer:
    """Each request takes the next of `replies`, then `fallback`: async functions of a request."""

    def __init__(self):
        self.url = ""
        self.received = []
        self.replies = []
        self.fallback = reply({"items": []})

    async def handle(self, request):
        certificate = request.transport.get_extra_info("peercert")
        target = request.raw_path
        body = await request.read()
        self.received.append(Received(request.method, target, request.headers, body, certificate))
        return await (self.replies.pop(0) if self.replies else self.fallback)(request)


@asynccontextmanager
async def stub_server(tls=None, port=0):
    stub = StubServer()
    server = web.Server(stub.handle, handler_cancellation=True, access_log=None)
    runner = web.ServerRunner(server, shutdown_timeout=0.01)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port, ssl_context=tls).start()
        stub.url = f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}"
        yield stub
    finally:
        await runner.cleanup()


def reply(body, code=200, headers=None):
    async def answer(_):
        text = body if isinstance(body, str) else json.dumps(body)
        return web.Response(text=text, status=code, headers=headers)

    return answer


def failure(code, reason="", message="", **details):
    status = {"kind": "Status", "code": code, "reason": reason, "message": message}
    return reply(status | {"details": details}, code)


async def hang(_):
    await asyncio.Event().wait()


async def hang_up(request):
    request.transport.close()
    return web.Response()


def stream(*chunks, then=None):
    """Sends each chunk, then ends the reply properly, or does as `then` does."""

    async def answer(request):
        response = web.StreamResponse()
        await response.prepare(request)
        for chunk in chunks:
            await response.write(chunk)
            await asyncio.sleep(0.001)
        if then:
            await then(request)
        return response

    return answer


def write_kubeconfig(path, server, user=None, namespace=None, **cluster):
    """Underscores in the cluster's fields stand for hyphens."""
    cluster = {key.replace("_", "-"): value for key, value in cluster.items()}
    context = {"cluster": "stub", "user": "someone", "namespace": namespace}
    config = {
        "current-context": path.name,
        "contexts": [{"name": path.name, "context": context}],
        "clusters": [{"name": "stub", "cluster": {"server": server, **cluster}}],
        "users": [{"name": "someone", "user": user or {}}],
    }
    path.write_text(json.dumps(config))
    return path
