"""Watches and logs."""

import asyncio
import json
import socket
from contextlib import AsyncExitStack, aclosing

import pytest

from jobcore import PODS, ApiError, TransportError
from jobcore_k8s import KubernetesBackend
from tests.support.stub_server import failure, hang, hang_up, reply, stream


def line(kind, **subject):
    return json.dumps({"type": kind, "object": subject}).encode() + b"\n"


async def watched(backend, **options):
    return [event async for event in backend.watch(PODS, resource_version="7", **options)]


@pytest.mark.parametrize("size", [1, 7, 50, 1000])
async def test_events_arrive_whole_however_they_are_cut(server, backend, size):
    text = line("ADDED", n=1) + line("BOOKMARK", n=2) + line("DELETED", n=3)
    server.replies = [stream(*(text[at : at + size] for at in range(0, len(text), size)))]
    events = await watched(backend, timeout=300)
    assert events == [("ADDED", {"n": 1}), ("BOOKMARK", {"n": 2}), ("DELETED", {"n": 3})]
    assert [each.target for each in server.received] == [
        "/api/v1/pods?watch=true&allowWatchBookmarks=true&resourceVersion=7&timeoutSeconds=12"
    ]


async def test_an_event_may_be_many_megabytes(server, backend):
    server.replies = [stream(line("ADDED", args="x" * 9_000_000))]
    (event,) = await watched(backend)
    assert len(event.object["args"]) == 9_000_000


async def test_an_endless_line_is_refused(server, backend, monkeypatch):
    monkeypatch.setattr("jobcore_k8s.http.replies.LONGEST_EVENT", 2**20)
    server.replies = [stream(b"x" * 2**21, then=hang)]
    with pytest.raises(TransportError, match="longer than 1 MiB"):
        await watched(backend)


async def test_an_error_event_is_raised(server, backend):
    server.replies = [stream(line("ERROR", code=410, reason="Expired", message="too old"))]
    with pytest.raises(ApiError, match="too old") as caught:
        await watched(backend)
    assert caught.value.code == 410


@pytest.mark.parametrize(
    "answer",
    [
        stream(line("ADDED")[:9], then=hang_up),
        stream(line("ADDED")[:9]),
        stream(b"Too many requests\n"),
        stream(b'{"type": "ADDED", "object": "text"}\n'),
        stream(line("ADDED", metadata=None)),
    ],
)
async def test_a_broken_event_is_a_transport_error(server, backend, answer):
    server.replies = [answer]
    with pytest.raises(TransportError):
        await watched(backend)
    assert len(server.received) == 1


async def test_a_plain_text_429_is_retried_and_never_an_event(server, backend):
    server.replies = [reply("Too many requests", 429), stream(line("ADDED"))]
    assert await watched(backend) == [("ADDED", {})]


async def test_a_refusal_is_raised_and_never_output(server, backend):
    server.replies = [failure(404, "NotFound", "no such pod")]
    with pytest.raises(ApiError, match="no such pod"):
        await anext(backend.logs("team", "p", "main"))


async def test_a_watch_that_the_server_fails_to_end_is_given_up(server, backend):
    server.replies = [stream(then=hang)]
    with pytest.raises(TransportError, match="timed out"):
        await watched(backend, timeout=1)


async def test_a_stream_that_never_opens_is_given_up(server, kubeconfig):
    server.replies = [hang]
    async with KubernetesBackend.connect(kubeconfig, timeout=0.1) as backend:
        with pytest.raises(TransportError, match="timed out"):
            await watched(backend)


async def test_only_a_followed_log_may_fall_silent(server, kubeconfig):
    server.fallback = stream(b"first", then=lambda _: asyncio.sleep(1.2))
    async with KubernetesBackend.connect(kubeconfig, timeout=0.6) as backend:

        async def read(follow):
            return [chunk async for chunk in backend.logs("team", "p", "main", follow=follow)]

        followed, plain = await asyncio.gather(read(True), read(False), return_exceptions=True)
    assert followed == [b"first"]
    assert isinstance(plain, TransportError)


async def test_log_options_are_sent(server, backend):
    options = {"previous": True, "timestamps": True, "since_time": "2026-01-01T00:00:00+01:00"}
    server.replies = [stream(b"\xff\n", b"half")]
    chunks = [chunk async for chunk in backend.logs("team", "p", "main", **options)]
    assert b"".join(chunks) == b"\xff\nhalf"
    assert server.received[0].target == (
        "/api/v1/namespaces/team/pods/p/log?container=main&previous=true&timestamps=true"
        "&sinceTime=2026-01-01T00%3A00%3A00%2B01%3A00"
    )


async def test_closing_a_stream_closes_its_connection(server, backend):
    closed = asyncio.Event()

    async def wait_for_close(request):
        try:
            await stream(line("ADDED"), then=hang)(request)
        finally:
            closed.set()

    server.replies = [wait_for_close]
    async with aclosing(backend.watch(PODS, resource_version="1")) as events:
        await anext(events)
    await asyncio.wait_for(closed.wait(), 20)


async def test_the_kernel_is_asked_to_probe_a_silent_stream(server, backend, monkeypatch):
    set_option, probed = socket.socket.setsockopt, []

    def record(sock, level, option, value):
        if (level, option, value) == (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1):
            probed.append(f"http://127.0.0.1:{sock.getpeername()[1]}")
        set_option(sock, level, option, value)

    monkeypatch.setattr(socket.socket, "setsockopt", record)
    server.replies = [stream(b"first", then=hang)]
    async with aclosing(backend.logs("team", "p", "main", follow=True)) as chunks:
        await anext(chunks)
    assert server.url in probed


async def test_streams_take_nothing_from_the_pool(server, connect, monkeypatch):
    monkeypatch.setattr("jobcore_k8s.http.link._POOL_SIZE", 1)
    server.replies = [stream(line("ADDED"), then=hang)] * 4 + [reply({"found": True})]
    async with connect() as backend, AsyncExitStack() as stack, asyncio.timeout(20):
        for _ in range(2):
            watch = backend.watch(PODS, resource_version="1")
            for each in (watch, backend.logs("team", "p", "main", follow=True)):
                await anext(await stack.enter_async_context(aclosing(each)))
        assert await backend.get(PODS, "team", "p") == {"found": True}
