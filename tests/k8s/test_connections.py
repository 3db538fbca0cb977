"""Connections, against a server that sends exactly the bytes it is given."""

import asyncio
import base64
import random
import socket
import struct
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import pytest
import uvloop
from kubernetes_asyncio.client import ApiClient, Configuration

from jobcore import LEASES, PODS, ApiError, TransportError
from jobcore_k8s import KubernetesBackend
from jobcore_k8s.config.proxy import parse_proxy
from tests.support.stub_server import reply, stream, stub_server, write_kubeconfig

OK = b'HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\n{"n": 1}'
CLOSE = object()


@asynccontextmanager
async def listening(handle):
    tasks = []

    async def serve(reader, writer):
        try:
            with suppress(EOFError, OSError):
                await handle(reader, writer)
        finally:
            writer.close()

    def accept(reader, writer):
        tasks.append(asyncio.create_task(serve(reader, writer)))

    async with await asyncio.start_server(accept, "127.0.0.1", 0) as server:
        try:
            yield server.sockets[0].getsockname()[1], tasks
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)


@pytest.fixture
async def scripted(tmp_path):
    """Gives a backend, and a task for each connection. An answer is bytes, pauses and CLOSE."""

    async def start(*answers, **options):
        pending = list(answers)

        async def handle(reader, writer):
            while await reader.readuntil(b"\r\n\r\n"):
                for step in pending.pop(0):
                    if step is CLOSE:
                        return
                    if isinstance(step, bytes):
                        writer.write(step)
                    await asyncio.sleep(0 if isinstance(step, bytes) else step)

        port, connections = await stack.enter_async_context(listening(handle))
        kubeconfig = write_kubeconfig(tmp_path / "config", f"http://127.0.0.1:{port}")
        connecting = KubernetesBackend.connect(kubeconfig, **options)
        return await stack.enter_async_context(connecting), connections

    async with AsyncExitStack() as stack:
        yield start


def write(backend):
    return backend.delete(PODS, "team", "p")


async def test_a_connection_is_used_again(scripted):
    backend, connections = await scripted([OK], [OK])
    assert [await write(backend), await write(backend)] == [{"n": 1}] * 2
    assert len(connections) == 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ([OK[:-1], CLOSE], "the connection was closed"),
        ([OK[:20], CLOSE], "the connection was closed"),
        ([b"SSH-2.0-OpenSSH\r\n"], "the reply is not HTTP"),
    ],
)
async def test_half_a_reply_leaves_a_write_in_doubt(scripted, answer, cause):
    backend, _ = await scripted(answer)
    with pytest.raises(TransportError, match=cause) as caught:
        await write(backend)
    assert caught.value.may_have_applied


@pytest.mark.parametrize("farewell", [b"", b"HTTP/1.1 408 Timeout\r\n\r\n"])
async def test_a_connection_that_ended_while_idle_is_not_used(scripted, farewell):
    backend, connections = await scripted([OK, 0.01, farewell, CLOSE], [OK])
    await write(backend)
    await connections[0]
    await asyncio.sleep(0.01)
    assert await write(backend) == {"n": 1}


async def test_a_refusal_with_no_length_and_no_body_keeps_its_status(scripted):
    answer = [b"HTTP/1.0 429 Too Many Requests\r\nRetry-After: 30\r\n\r\n", CLOSE]
    backend, _ = await scripted(answer, answer)
    for call in (write(backend), anext(backend.logs("team", "p", "main"))):
        with pytest.raises(ApiError) as caught:
            await call
        assert (caught.value.code, caught.value.retry_after) == (429, 30)


async def test_one_stale_connection_condemns_the_other_idle_ones(tmp_path):
    """A load balancer that has restarted refuses each old connection when it is next used."""
    all_here, restarted = asyncio.Barrier(5), False

    async def handle(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        if not restarted:
            await all_here.wait()
        writer.write(OK)
        await reader.readuntil(b"\r\n\r\n")

    async with listening(handle) as (port, _):
        kubeconfig = write_kubeconfig(tmp_path / "config", f"http://127.0.0.1:{port}")
        async with KubernetesBackend.connect(kubeconfig) as backend:
            await asyncio.gather(*(write(backend) for _ in range(5)))
            restarted = True
            assert await backend.get(PODS, "team", "p") == {"n": 1}


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("new_loop", [asyncio.new_event_loop, uvloop.new_event_loop])
def test_a_reset_just_before_a_write_is_at_worst_a_transport_error(new_loop, turns, tmp_path):
    writers = []

    async def handle(reader, writer):
        writers.append(writer)
        while await reader.readuntil(b"\r\n\r\n"):
            writer.write(OK)

    async def write_after_reset():
        async with listening(handle) as (port, _):
            kubeconfig = write_kubeconfig(tmp_path / "config", f"http://127.0.0.1:{port}")
            async with KubernetesBackend.connect(kubeconfig) as backend:
                await write(backend)
                linger = socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                writers[0].get_extra_info("socket").setsockopt(*linger)
                writers[0].transport.abort()
                for _ in range(turns):
                    await asyncio.sleep(0)
                with suppress(TransportError):
                    await write(backend)

    with asyncio.Runner(loop_factory=new_loop) as runner:
        runner.run(write_after_reset())


async def test_a_burst_shares_one_lookup_which_the_connect_limit_leaves_out(
    server, tmp_path, monkeypatch
):
    asked = []

    async def resolve(name, port, **options):
        asked.append(name)
        await asyncio.sleep(0.7)
        return socket.getaddrinfo("127.0.0.1", port, **options)

    monkeypatch.setattr("jobcore_k8s.http.transport._CONNECT_TIMEOUT", 0.5)
    monkeypatch.setattr(asyncio.get_running_loop(), "getaddrinfo", resolve)
    kubeconfig = write_kubeconfig(tmp_path / "config", server.url.replace("127.0.0.1", "localhost"))
    async with KubernetesBackend.connect(kubeconfig) as backend:
        await asyncio.gather(*(write(backend) for _ in range(10)))
    assert asked == ["localhost"]


async def test_a_lookup_outlives_a_lease_request_that_gave_up_on_it(server, tmp_path, monkeypatch):
    asked, answer = asyncio.Queue(), asyncio.Event()

    async def resolve(name, port, **options):
        asked.put_nowait(name)
        await answer.wait()
        return socket.getaddrinfo("127.0.0.1", port, **options)

    monkeypatch.setattr(asyncio.get_running_loop(), "getaddrinfo", resolve)
    kubeconfig = write_kubeconfig(tmp_path / "config", server.url.replace("127.0.0.1", "localhost"))
    async with KubernetesBackend.connect(kubeconfig) as backend:
        first = asyncio.create_task(backend.get(LEASES, "team", "lease"))
        await asked.get()
        first.cancel()
        await asyncio.wait([first])
        answer.set()
        await backend.get(LEASES, "team", "lease")
    assert asked.empty()


async def test_an_idle_connection_is_closed(scripted, monkeypatch):
    monkeypatch.setattr("jobcore_k8s.http.pool._IDLE_SECONDS", 0.01)
    backend, connections = await scripted([OK])
    await write(backend)
    await asyncio.wait_for(connections[0], 20)


async def test_a_late_reply_is_not_taken_for_the_next_requests(scripted):
    backend, connections = await scripted([0.1, OK.replace(b"1}", b"0}")], [OK])
    abandoned = asyncio.create_task(write(backend))
    while not connections:
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.02)
    abandoned.cancel()
    await asyncio.wait([abandoned])
    assert await write(backend) == {"n": 1}


async def test_only_a_read_may_trickle_past_the_timeout(scripted):
    trickle = [step for byte in OK for step in (bytes([byte]), 0.012)]
    backend, _ = await scripted(trickle, trickle, timeout=0.4)
    read, written = await asyncio.gather(
        backend.get(PODS, "team", "p"), write(backend), return_exceptions=True
    )
    assert read == {"n": 1}
    assert str(written).endswith("timed out")


async def test_a_stream_that_states_no_length_ends_with_its_connection(scripted):
    backend, _ = await scripted([b"HTTP/1.1 200 OK\r\n\r\none", 0.01, b"two", 0.01, CLOSE])
    assert b"".join([chunk async for chunk in backend.logs("team", "p", "main")]) == b"onetwo"


@pytest.mark.parametrize("new_loop", [asyncio.new_event_loop, uvloop.new_event_loop])
def test_a_slow_reader_gets_all_of_a_stream_a_little_at_a_time(new_loop, tls, tmp_path):
    log = random.Random(1).randbytes(12 * 2**20)

    async def read_slowly():
        async with stub_server(tls) as server:
            server.replies = [stream(log)]
            kubeconfig = write_kubeconfig(tmp_path / "c", server.url, insecure_skip_tls_verify=True)
            async with KubernetesBackend.connect(kubeconfig) as backend:
                logs = backend.logs("team", "p", "main")
                return [await asyncio.sleep(0.02, chunk) async for chunk in logs]

    with asyncio.Runner(loop_factory=new_loop) as runner:
        chunks = runner.run(read_slowly())
    assert b"".join(chunks) == log
    assert max(map(len, chunks)) < 2 * 2**20


async def test_256_writes_are_in_flight_at_once(server, kubeconfig):
    all_here = asyncio.Barrier(256)

    async def answer(request):
        await all_here.wait()
        return await reply({})(request)

    server.fallback = answer
    async with asyncio.timeout(30), KubernetesBackend.connect(kubeconfig) as backend:
        await asyncio.gather(*(backend.create(PODS, "team", {}) for _ in range(256)))


@pytest.fixture
async def socks(tls_server):
    """A proxy's port, and the names it was asked for. It takes two connections to the stub."""
    asked = []

    async def pipe(reader, writer):
        while data := await reader.read(2**16):
            writer.write(data)
        writer.close()

    async def handle(reader, writer):
        await reader.read(100)
        writer.write(b"\5\0")
        asked.append((await reader.read(100))[5:-2])
        if len(asked) > 2:
            writer.write(b"\5\2\0\1" + bytes(6))
            return
        writer.write(b"\5\0\0\1" + bytes(6))
        back, out = await asyncio.open_connection("127.0.0.1", tls_server.url.rpartition(":")[2])
        await asyncio.gather(pipe(reader, out), pipe(back, writer))

    async with listening(handle) as (port, _):
        yield port, asked


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
async def test_a_socks_proxy_resolves_the_name_and_carries_all(socks, authority, tmp_path, scheme):
    port, asked = socks
    kubeconfig = write_kubeconfig(
        tmp_path / "config",
        "https://api.test",
        proxy_url=f"{scheme}://127.0.0.1:{port}",
        certificate_authority_data=base64.b64encode(authority.cert_pem.bytes()).decode(),
    )
    async with KubernetesBackend.connect(kubeconfig) as backend:
        assert await backend.list(PODS) == {"items": []}
        assert [chunk async for chunk in backend.logs("team", "p", "main")]
    async with KubernetesBackend.connect(kubeconfig) as backend:
        with pytest.raises(TransportError, match=r"through socks5.*not allowed") as caught:
            await backend.version()
    assert not caught.value.may_have_applied
    assert set(asked) == {b"api.test"}


def test_a_socks_proxy_has_a_usual_port():
    assert str(parse_proxy("socks5://proxy.test")) == "socks5://proxy.test:1080"


async def test_an_oidc_refresh_goes_through_a_socks_proxy(
    socks, server, tls_server, authority, tmp_path, monkeypatch
):
    port, asked = socks
    monkeypatch.setenv("HTTPS_PROXY", f"socks5://127.0.0.1:{port}")
    token = "e30." + base64.b64encode(b'{"exp": 4000000000}').decode() + ".x"
    endpoint = {"token_endpoint": "https://api.test/token"}
    tls_server.replies = [reply(endpoint), reply({"id_token": token})]
    config = {"refresh-token": "first", "idp-issuer-url": "https://api.test", "client-id": "c"}
    config["idp-certificate-authority-data"] = base64.b64encode(authority.cert_pem.bytes()).decode()
    user = {"auth-provider": {"name": "oidc", "config": config}}
    async with KubernetesBackend.connect(write_kubeconfig(tmp_path / "config", server.url, user)):
        assert asked == [b"api.test"] * 2


async def test_a_callers_client_goes_through_its_socks_proxy(socks, authority, tmp_path):
    port, asked = socks
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    configuration = Configuration("https://api.test", ssl_ca_cert=str(tmp_path / "ca.pem"))
    configuration.proxy = f"socks5://127.0.0.1:{port}"
    async with ApiClient(configuration) as client:
        assert await KubernetesBackend(client).list(PODS) == {"items": []}
    assert asked == [b"api.test"]
