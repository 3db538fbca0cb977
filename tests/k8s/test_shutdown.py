"""What becomes of the work in progress when a backend is closed."""

import asyncio
import json
from contextlib import aclosing

import pytest

from jobcore import PODS, BackendError, TransportError
from jobcore_k8s import KubernetesBackend
from tests.support.stub_server import failure, hang, stream, write_kubeconfig


@pytest.fixture(params=["direct", "proxied"])
def connect(request, server, tmp_path):
    """The stub is its own proxy."""
    proxy = server.url if request.param == "proxied" else None
    return lambda user=None: KubernetesBackend.connect(
        write_kubeconfig(tmp_path / "config", server.url, user, proxy_url=proxy)
    )


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)


async def failures_of(*tasks):
    async with asyncio.timeout(20):
        return await asyncio.gather(*tasks, return_exceptions=True)


async def test_streams_end_with_their_backend(server, connect):
    server.replies = [stream(b"first", then=hang), hang]
    async with connect() as backend:
        opened, opening = (backend.logs("team", "p", "main", follow=True) for _ in range(2))
        await anext(opened)
        reads = [asyncio.ensure_future(anext(each)) for each in (opened, opening)]
        await until(lambda: len(server.received) == 2)
    async with aclosing(opened), aclosing(opening):
        for error in await failures_of(*reads):
            assert isinstance(error, TransportError)


async def test_queued_writes_make_no_connection_afterwards(server, connect, monkeypatch):
    monkeypatch.setattr("jobcore_k8s.http.link._POOL_SIZE", 1)
    server.fallback = hang
    async with connect() as backend:
        writes = [asyncio.create_task(backend.create(PODS, "team", {})) for _ in range(3)]
        await until(lambda: server.received)
        monkeypatch.setattr("aiohappyeyeballs.start_connection", None)
    errors = await failures_of(*writes)
    assert all(isinstance(error, TransportError) for error in errors), errors
    assert [error.may_have_applied for error in errors] == [True, False, False]


@pytest.mark.parametrize("why", ["rejected", "due"])
async def test_a_request_that_awaits_a_plugin_fails_plainly(
    server, connect, tmp_path, monkeypatch, why
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("jobcore_k8s.http.credentials._WAIT_WHEN_DUE", 60)
    monkeypatch.setattr("jobcore_k8s.config.sources._SHORTEST_LIFETIME", 0)
    expiry = "2000-01-01T00:00:00Z" if why == "due" else None
    answer = json.dumps({"status": {"token": "t", "expirationTimestamp": expiry}})
    script = f"[ -e ran ] && : > again && exec sleep 60; : > ran; echo '{answer}'"
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never"}
    server.fallback = failure(401)
    async with connect({"exec": plugin | {"command": "sh", "args": ["-c", script]}}) as backend:
        write = asyncio.create_task(backend.create(PODS, "team", {}))
        await until((tmp_path / "again").exists)
    (error,) = await failures_of(write)
    assert isinstance(error, BackendError)
    assert not error.may_have_applied
