"""What is sent again after a failure, and what is left to the caller."""

from argparse import Namespace
from functools import partial

import pytest
from tenacity import AsyncRetrying

from jobcore import PODS, ApiError, BackendError, TransportError
from jobcore_k8s import KubernetesBackend
from jobcore_k8s.commands.connection import connect
from tests.support.control_plane import free_ports
from tests.support.stub_server import failure, hang, hang_up, reply, write_kubeconfig

WRITES = {
    "create": lambda backend: backend.create(PODS, "team", {}),
    "patch": lambda backend: backend.patch(PODS, "team", "p", {}),
    "update_status": lambda backend: backend.update_status(PODS, "team", "p", {}),
    "delete": lambda backend: backend.delete(PODS, "team", "p"),
}


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []

    async def sleep(seconds):
        taken.append(seconds)

    monkeypatch.setattr("jobcore_k8s.http.retry.AsyncRetrying", partial(AsyncRetrying, sleep=sleep))
    return taken


def too_many(seconds):
    return reply("Too many requests, please try again later.\n", 429, {"Retry-After": seconds})


async def test_a_read_outlasts_passing_faults(server, backend):
    server.replies = [failure(503), reply("<html>"), reply({"found": True})]
    assert await backend.get(PODS, "team", "p") == {"found": True}


async def test_retries_are_bounded_growing_and_jittered(server, backend, pauses):
    server.fallback = failure(500, message="etcd is down")
    for _ in range(2):
        with pytest.raises(ApiError, match="etcd is down"):
            await backend.get(PODS, "team", "p")
    assert len(server.received) == 6
    assert pauses[0] < pauses[1]
    assert pauses[:2] != pauses[2:]


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
@pytest.mark.parametrize("fault", [hang_up, failure(500), failure(504)])
async def test_a_write_that_may_have_applied_is_sent_once(server, backend, write, fault):
    await backend.get(PODS, "team", "p")  # aiohttp is keenest to resend on a reused connection.
    server.replies = [fault]
    with pytest.raises(BackendError) as caught:
        await write(backend)
    assert caught.value.may_have_applied
    assert len(server.received) == 2


async def test_a_throttled_write_waits_as_long_as_it_is_told(server, backend, pauses):
    server.replies = [too_many("2"), reply({"made": True}, 201)]
    assert await backend.create(PODS, "team", {}) == {"made": True}
    (pause,) = pauses
    assert 2 < pause < 2.2


async def test_a_caller_that_paces_itself_sees_each_throttled_write(server, kubeconfig, pauses):
    server.replies = [too_many("1"), too_many("1")]
    async with KubernetesBackend.connect(kubeconfig, resend_throttled=False) as backend:
        with pytest.raises(ApiError) as caught:
            await backend.create(PODS, "team", {})
        assert (caught.value.code, caught.value.retry_after, pauses) == (429, 1, [])
        assert await backend.list(PODS) == {"items": []}


@pytest.mark.parametrize(("code", "asked"), [(503, 30), (409, 0)])
async def test_only_a_busy_servers_retry_after_counts(server, backend, pauses, code, asked):
    server.replies = [reply({"kind": "Status"}, code, {"retry-after": "30"})]
    with pytest.raises(ApiError) as caught:
        await backend.create(PODS, "team", {})
    assert (caught.value.retry_after, pauses) == (asked, [])


async def test_a_long_wait_is_left_to_the_caller(server, backend, pauses):
    server.replies = [too_many("30")]
    with pytest.raises(ApiError, match="429 TooManyRequests: Too many requests") as caught:
        await backend.create(PODS, "team", {})
    assert caught.value.details == {"retryAfterSeconds": 30}
    assert not pauses


@pytest.mark.parametrize("seconds", ["Fri, 31 Dec 2100 23:59:59 GMT", "-1", "9" * 5000])
async def test_an_odd_retry_after_is_ignored(server, backend, pauses, seconds):
    server.replies = [too_many(seconds)]
    await backend.create(PODS, "team", {})
    assert max(pauses) < 1


async def test_doubt_from_a_retry_reaches_the_caller(server, backend):
    server.replies = [too_many("0"), failure(504)]
    with pytest.raises(ApiError) as caught:
        await backend.create(PODS, "team", {})
    assert caught.value.may_have_applied


async def test_a_dry_run_is_not_retried(server, backend):
    server.replies = [too_many("1")]
    with pytest.raises(ApiError, match="429"):
        await backend.dry_run(PODS, "team", {})


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
async def test_a_write_that_found_no_server_is_retried_and_not_in_doubt(tmp_path, pauses, write):
    url = f"http://127.0.0.1:{free_ports(1)[0]}"
    async with KubernetesBackend.connect(write_kubeconfig(tmp_path / "config", url)) as backend:
        with pytest.raises(TransportError) as caught:
            await write(backend)
    assert str(caught.value) == f"cannot reach {url}: Connection refused"
    assert not caught.value.may_have_applied
    assert len(pauses) == 2


@pytest.mark.parametrize("call", [WRITES["create"], lambda backend: backend.list(PODS)])
async def test_a_silent_server_times_out_once(server, kubeconfig, pauses, call):
    server.fallback = hang
    async with KubernetesBackend.connect(kubeconfig, timeout=0.1) as backend:
        with pytest.raises(TransportError, match="timed out"):
            await call(backend)
    assert not pauses


async def test_a_patient_caller_waits_out_ten_throttled_replies(server, kubeconfig, pauses, caplog):
    server.fallback = too_many("32")
    async with KubernetesBackend.connect(kubeconfig, retry_for=360) as backend:
        with pytest.raises(ApiError, match="429"):
            await backend.create(PODS, "team", {})
    assert [int(pause) for pause in pauses] == [32] * 10
    assert "asks us to wait 32 s" in caplog.text


async def test_a_command_is_patient(server, kubeconfig, pauses):
    server.replies = [too_many("30"), reply({"found": True})]
    async with connect(Namespace(kubeconfig=kubeconfig, context=None)) as backend:
        assert await backend.get(PODS, "team", "p") == {"found": True}
