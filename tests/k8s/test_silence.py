"""A load balancer that keeps its connections open, but no longer passes anything along them."""

import asyncio
import json
from contextlib import aclosing, suppress
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from jobcore import LEASES, PODS, TransportError
from jobcore_k8s import KubernetesBackend
from tests.support.stub_server import hang, reply, stream, write_kubeconfig


class Balancer:
    def __init__(self, port):
        self._port, self._tasks, self._silenced = port, [], set()

    def silence(self):
        self._silenced.update(self._tasks)

    def accept(self, reader, writer):
        self._tasks.append(asyncio.create_task(self._relay(reader, writer)))

    async def close(self):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _relay(self, reader, writer):
        connection = asyncio.current_task()

        async def pipe(source, sink):
            with suppress(OSError):
                while data := await source.read(2**16):
                    if connection not in self._silenced:
                        sink.write(data)

        back, out = await asyncio.open_connection("127.0.0.1", self._port)
        try:
            await asyncio.gather(pipe(reader, out), pipe(back, writer))
        finally:
            writer.close()
            out.close()


@pytest.fixture
async def balancer(server):
    balancer = Balancer(urlsplit(server.url).port)
    async with await asyncio.start_server(balancer.accept, "127.0.0.1", 0) as listener:
        balancer.url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        yield balancer
        await balancer.close()


@pytest.fixture
async def balanced(balancer, tmp_path):
    kubeconfig = write_kubeconfig(tmp_path / "config", balancer.url)
    async with KubernetesBackend.connect(kubeconfig, timeout=600) as backend:
        yield backend


def event(version, kind="MODIFIED"):
    line = {"type": kind, "object": {"metadata": {"resourceVersion": version}}}
    return json.dumps(line).encode() + b"\n"


async def fill_pools(backend):
    await asyncio.gather(*(backend.get(each, "team", "x") for each in [PODS, LEASES] * 4))


async def test_an_overdue_watch_frees_all_that_went_the_same_way(
    server, balancer, balanced, monkeypatch
):
    monkeypatch.setattr("jobcore_k8s.http.watch._REQUEST_SECONDS", 1)
    await fill_pools(balanced)
    server.replies = [stream(event("8"), then=hang), stream(b"output", then=hang)]
    watch = balanced.watch(PODS, resource_version="7", timeout=300)
    log = balanced.logs("team", "p", "main", follow=True)
    async with asyncio.timeout(30), aclosing(watch), aclosing(log):
        await anext(watch)
        await anext(log)
        balancer.silence()
        *errors, read = await asyncio.gather(
            anext(watch),
            anext(log),
            balanced.create(PODS, "team", {}),
            balanced.list(PODS),
            return_exceptions=True,
        )
        assert [type(error) for error in errors] == [TransportError] * 3
        assert errors[-1].may_have_applied
        assert read == {"items": []}
        await fill_pools(balanced)
    assert "POST" not in [each.method for each in server.received]


async def test_after_a_lease_request_is_given_up_no_idle_connection_is_used(balancer, balanced):
    await fill_pools(balanced)
    balancer.silence()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(balanced.patch(LEASES, "team", "lease", {}), 0.05)
    await asyncio.wait_for(fill_pools(balanced), 30)


def lease(backend):
    return backend.patch(LEASES, "team", "lease", {})


def write(backend):
    return backend.create(PODS, "team", {})


def short_watch(backend):
    return anext(backend.watch(PODS, resource_version="1", timeout=1))


@pytest.mark.parametrize(
    ("spared", "failing", "its_reply"),
    [
        (write, lambda backend: asyncio.wait_for(lease(backend), 0.2), hang),
        (write, short_watch, hang),
        (lease, short_watch, stream(then=hang)),
    ],
    ids=["a slow lease", "a watch that never opens", "a dead watch"],
)
async def test_what_a_timeout_leaves_in_flight(server, balanced, spared, failing, its_reply):
    arrived, answer = asyncio.Event(), asyncio.Event()

    async def slowly(request):
        arrived.set()
        await answer.wait()
        return await reply({"made": True})(request)

    await fill_pools(balanced)
    server.replies, server.fallback = [slowly], its_reply
    in_flight = asyncio.create_task(spared(balanced))
    await arrived.wait()
    with pytest.raises((TimeoutError, TransportError)):
        await failing(balanced)
    answer.set()
    assert await in_flight == {"made": True}


@pytest.fixture
def lasting(monkeypatch):
    """Gives a watch's reply that takes some seconds by the watch's clock, and none in truth."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr("jobcore_k8s.http.watch.time", SimpleNamespace(monotonic=lambda: clock.now))

    def reply_after(seconds, *events):
        async def let_time_pass(_):
            clock.now += seconds

        return stream(*events, then=let_time_pass)

    return reply_after


def asked(server):
    queries = [parse_qs(urlsplit(each.target).query) for each in server.received]
    return [(*each["resourceVersion"], *each["timeoutSeconds"]) for each in queries]


async def versions(backend, version, timeout):
    events = backend.watch(PODS, resource_version=version, timeout=timeout)
    return [each.object["metadata"]["resourceVersion"] async for each in events]


async def test_a_watch_resumes_where_each_request_ended(server, backend, lasting):
    server.replies = [
        lasting(12, event("8"), event("9", "BOOKMARK")),
        lasting(13),
        lasting(5, event("10")),
    ]
    assert await versions(backend, "7", 30) == ["8", "9", "10"]
    assert asked(server) == [("7", "12"), ("9", "12"), ("9", "5")]


async def test_a_watch_that_the_server_cuts_short_ends(server, backend, lasting):
    server.replies = [lasting(12), lasting(3, event("8"))]
    assert await versions(backend, "7", None) == ["8"]
    assert len(server.received) == 2


async def test_a_watch_from_no_version_is_one_request(server, backend, lasting):
    server.replies = [lasting(30, event("9"), event("8"))]
    assert await versions(backend, "0", 30) == ["9", "8"]
    assert asked(server) == [("0", "30")]
