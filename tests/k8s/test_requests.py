"""What the backend sends, and what it makes of replies."""

import asyncio
import json
from urllib.parse import parse_qs, urlsplit

import pytest

from jobcore import JOBS, LEASES, NAMESPACES, PODS, ApiError, TransportError
from jobcore_fake import VirtualClock
from jobcore_k8s import KubernetesBackend
from jobcore_k8s.backend import _throttle
from tests.support.stub_server import failure, hang, reply


async def test_each_method_has_its_verb_path_and_content_type(server, backend):
    await backend.list(PODS)
    await backend.get(NAMESPACES, None, "team")
    await backend.create(JOBS, "team", {"a": 1})
    await backend.dry_run(JOBS, "team", {"a": 1})
    await backend.patch(PODS, "team", "p", {"a": None}, subresource="status")
    await backend.patch(PODS, "team", "p", {}, patch_type="strategic")
    await backend.patch(PODS, "team", "p", [], patch_type="json")
    await backend.update_status(JOBS, "team", "j", {})
    await backend.delete(PODS, "team", "p", {"gracePeriodSeconds": 0})

    jobs, pod = "/apis/batch/v1/namespaces/team/jobs", "/api/v1/namespaces/team/pods/p"
    assert [
        (each.method, each.target, each.headers["Content-Type"].partition("/")[2], each.body)
        for each in server.received
    ] == [
        ("GET", "/api/v1/pods", "json", b""),
        ("GET", "/api/v1/namespaces/team", "json", b""),
        ("POST", jobs, "json", b'{"a":1}'),
        ("POST", f"{jobs}?dryRun=All", "json", b'{"a":1}'),
        ("PATCH", f"{pod}/status", "merge-patch+json", b'{"a":null}'),
        ("PATCH", pod, "strategic-merge-patch+json", b"{}"),
        ("PATCH", pod, "json-patch+json", b"[]"),
        ("PUT", f"{jobs}/j/status", "json", b"{}"),
        ("DELETE", pod, "json", b'{"gracePeriodSeconds":0}'),
    ]
    encodings = [each.headers["Accept-Encoding"] for each in server.received]
    assert encodings == ["gzip"] * 2 + ["identity"] * 7  # Only a read can have a large reply.


async def test_a_reply_keeps_unknown_fields_and_timestamps(server, backend):
    pod = {"novel": [1], "metadata": {"creationTimestamp": "2026-01-01T00:00:00Z"}}
    server.replies = [reply(pod)]
    assert await backend.get(PODS, "team", "p") == pod


async def test_names_and_selectors_stay_text(server, backend):
    await backend.get(PODS, "a b", "p?watch=1#é")
    await backend.list(PODS, label_selector="a in (b,c)&limit=9", continue_token="x+y=", limit=1)

    named, listed = server.received
    assert named.target == "/api/v1/namespaces/a%20b/pods/p%3Fwatch%3D1%23%C3%A9"
    assert parse_qs(urlsplit(listed.target).query) == {
        "labelSelector": ["a in (b,c)&limit=9"],
        "continue": ["x+y="],
        "limit": ["1"],
    }


@pytest.mark.parametrize("name", ["", ".", "..", "p/status", "p%2Fstatus"])
async def test_a_name_that_would_address_something_else_is_never_sent(server, backend, name):
    with pytest.raises(ApiError, match="invalid name"):
        await backend.delete(PODS, "team", name)
    with pytest.raises(ApiError, match="invalid name"):
        await backend.list(PODS, name)
    assert not server.received


async def test_a_body_that_is_not_json_is_refused(backend):
    with pytest.raises(ApiError, match="cannot be sent as JSON") as caught:
        await backend.create(PODS, "team", {"a": {1, 2}})
    assert not caught.value.may_have_applied


async def test_a_status_becomes_an_api_error(server, backend):
    server.replies = [failure(409, "AlreadyExists", 'pods "p" already exists', name="p")]
    with pytest.raises(ApiError) as caught:
        await backend.create(PODS, "team", {})
    assert caught.value.args == (409, "AlreadyExists", 'pods "p" already exists', {"name": "p"})


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (reply("<html>\n no \n</html>", 502), "502 BadGateway: <html> no </html>"),
        (reply({"kind": "Status", "details": 1}, 504), "504 Timeout"),
        (reply("", 599), "599 Unknown"),
    ],
)
async def test_any_other_failure_becomes_one_line(server, backend, answer, message):
    server.replies = [answer]
    with pytest.raises(ApiError) as caught:
        await backend.create(PODS, "team", {})
    assert str(caught.value) == message
    assert len(server.received) == 1


@pytest.mark.parametrize("body", ["<html>Please log in</html>", "", json.dumps([1])])
async def test_a_garbled_success_leaves_a_write_in_doubt(server, backend, body):
    server.replies = [reply(body)]
    with pytest.raises(TransportError, match="not Kubernetes JSON") as caught:
        await backend.create(PODS, "team", {})
    assert caught.value.may_have_applied


async def test_the_servers_time_is_its_date_header(server, backend):
    server.replies = [reply({}, headers={"date": "Thu, 01 Jan 2026 00:00:07 GMT"})]
    assert await backend.server_time() == 1_767_225_607
    server.fallback = reply({}, headers={"Date": "noon"})
    with pytest.raises(TransportError, match="no valid Date"):
        await backend.server_time()


async def test_an_empty_list_has_items(server, backend):
    server.replies = [reply({"items": None})]
    assert (await backend.list(PODS))["items"] == []


async def test_qps_holds_back_the_work_but_not_leases_or_streams(server, kubeconfig):
    async with KubernetesBackend.connect(kubeconfig, qps=0.001) as backend:
        await backend.get(PODS, "team", "within-the-burst")
        held = asyncio.create_task(backend.get(PODS, "team", "held"))
        await backend.patch(LEASES, "team", "lease", {})
        assert [chunk async for chunk in backend.logs("team", "p", "main")]
        assert not held.done()
        held.cancel()
    assert [each.method for each in server.received] == ["GET", "PATCH", "GET"]


async def test_qps_charges_nothing_for_a_request_that_is_cancelled_while_it_waits():
    clock, sent = VirtualClock(), []
    wait_for_turn = _throttle(1, clock)

    async def send():
        await wait_for_turn()
        sent.append(clock.monotonic())

    requests = [asyncio.create_task(send()) for _ in range(52)]
    for abandoned in requests[2:50]:
        await clock.settle()
        abandoned.cancel()
    await clock.advance(60)
    assert sent == [0, 0, 1, 2]


async def test_a_full_pool_does_not_hold_back_a_lease(server, connect, monkeypatch):
    monkeypatch.setattr("jobcore_k8s.http.link._POOL_SIZE", 1)
    server.replies = [hang]
    async with connect() as backend:
        stuck = asyncio.create_task(backend.create(PODS, "team", {}))
        while not server.received:
            await asyncio.sleep(0.01)
        await asyncio.wait_for(backend.get(LEASES, "team", "lease"), 20)
        assert not stuck.done()
        stuck.cancel()


@pytest.mark.parametrize("options", [{"qps": 0}, {"qps": float("nan")}, {"timeout": -1}])
async def test_limits_must_be_positive(kubeconfig, options):
    with pytest.raises(ValueError, match="must be a positive number"):
        await KubernetesBackend.connect(kubeconfig, **options).__aenter__()


async def test_a_closed_backend_sends_nothing(server, kubeconfig):
    async with KubernetesBackend.connect(kubeconfig) as backend:
        pass
    with pytest.raises(TransportError, match="closed"):
        await backend.get(PODS, "team", "p")
    with pytest.raises(TransportError, match="closed"):
        await anext(backend.watch(PODS, resource_version="1"))
    assert not server.received
