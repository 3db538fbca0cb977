"""The socket, the kubeconfig, and requests that only the fake refuses."""

import asyncio
import os
import stat
from uuid import UUID

import httpx
import pytest
import yaml

from jobcore_fake import FakeCluster
from jobcore_fake.server import bridge, serve
from tests.fake.server.harness import JOBS, PODS, TABLE, connect, job, watch

OWN_KUBECONFIG = "clusters: [{name: production, cluster: {server: 'https://example.invalid'}}]\n"


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", b"Bearer \xff", "Basic {}"])
@pytest.mark.parametrize("path", ["/version", JOBS])
def test_every_path_demands_the_token(http, path, header):
    if header == "Basic {}":
        header = header.format(http.headers["Authorization"].split()[1])
    reply = http.get(path, headers={"Authorization": header})
    assert (reply.status_code, reply.json()["reason"]) == (401, "Unauthorized")


def test_it_listens_on_loopback_with_tls_and_a_token_of_its_own(cluster, server, http):
    assert server.url.startswith("https://127.0.0.1:")
    with pytest.raises(httpx.TransportError):
        http.get(server.url.replace("https", "http"))
    with serve(cluster) as other, connect(other.kubeconfig) as client:
        assert client.get("/version").json()["minor"] == "34"
        assert client.get("/version", headers=http.headers).status_code == 401


def test_the_kubeconfig_is_private_and_goes_with_the_server(cluster, tmp_path):
    path = tmp_path / "config"
    path.touch(0o644)
    with serve(cluster, kubeconfig=path):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == []


def test_another_kubeconfig_is_replaced_only_on_request(cluster, tmp_path):
    path = tmp_path / "config"
    path.write_text(OWN_KUBECONFIG)
    with pytest.raises(FileExistsError, match="not a kubeconfig that jobcore wrote"):
        serve(cluster, kubeconfig=path).start()
    assert path.read_text() == OWN_KUBECONFIG
    with serve(cluster, kubeconfig=path, overwrite=True) as server:
        assert server.url in path.read_text()


def test_a_link_is_never_replaced_or_followed(cluster, tmp_path):
    (tmp_path / "real").write_text(OWN_KUBECONFIG)
    (tmp_path / "link").symlink_to("real")
    with pytest.raises(FileExistsError, match="name a plain file"):
        serve(cluster, kubeconfig=tmp_path / "link", overwrite=True).start()
    assert (tmp_path / "link").read_text() == OWN_KUBECONFIG


def test_its_own_kubeconfig_is_replaced_unless_the_user_has_added_to_it(cluster, server, tmp_path):
    path = tmp_path / "config"
    path.write_bytes(server.kubeconfig.read_bytes())
    with serve(cluster, kubeconfig=path):
        config = yaml.safe_load(path.read_text())
        config["clusters"] += yaml.safe_load(OWN_KUBECONFIG)["clusters"]
        path.write_text(yaml.safe_dump(config))
    assert yaml.safe_load(path.read_text()) == config


def test_as_default_is_undone(server):
    from kubernetes.config import kube_config

    before = os.environ["KUBECONFIG"], kube_config.KUBE_CONFIG_DEFAULT_LOCATION
    with server.as_default():
        assert os.environ["KUBECONFIG"] == str(server.kubeconfig)
        assert str(server.kubeconfig) == kube_config.KUBE_CONFIG_DEFAULT_LOCATION
    assert before == (os.environ["KUBECONFIG"], kube_config.KUBE_CONFIG_DEFAULT_LOCATION)


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused(http, chunked):
    chunks = [b" " * 2**20] * 4
    reply = http.post(JOBS, content=iter(chunks) if chunked else b"".join(chunks))
    assert (reply.status_code, reply.json()["reason"]) == (413, "RequestEntityTooLarge")
    assert http.post(JOBS, json=job()).status_code == 201


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("media_type", "body", "code", "words"),
    [
        ("application/vnd.kubernetes.protobuf", "k8s\0\x12", 400, "not a Job in protobuf"),
        ("application/json", '{"a":' * 200 + "1" + "}" * 200, 400, "nested more than 100"),
        ("application/json", "[" * 100_000, 400, "not JSON"),
        ("application/yaml", ALIASES, 400, "aliases expanded"),
    ],
    ids=["protobuf", "deep", "deeper", "aliases"],
)
def test_bodies_that_are_not_read(http, media_type, body, code, words):
    reply = http.post(JOBS, content=body, headers={"Content-Type": media_type})
    assert reply.status_code == code
    assert words in reply.json()["message"]


@pytest.mark.parametrize("name", ["exec", "attach", "portforward", "proxy", "ephemeralcontainers"])
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_unsupported_subresources_say_so(http, method, name):
    reply = http.request(method, f"{PODS}/any/{name}")
    assert reply.status_code == 400
    assert reply.json()["message"].endswith(f"does not support pods/{name}")


def test_a_streaming_list_marks_its_end(http):
    http.post(JOBS, json=job(suspend=True))
    http.get(JOBS)
    query = {"sendInitialEvents": "true", "resourceVersionMatch": "NotOlderThan"}
    events = watch(http, JOBS, allowWatchBookmarks="true", **query)
    added, mark = next(events), next(events)
    assert (added["type"], mark["type"]) == ("ADDED", "BOOKMARK")
    assert mark["object"]["metadata"]["annotations"] == {"k8s.io/initial-events-end": "true"}


def test_an_expired_version_is_an_error_event(cluster, http):
    old = http.post(JOBS, json=job()).json()["metadata"]["resourceVersion"]
    cluster.run_until_idle()
    cluster.api.compact()
    (event,) = watch(http, JOBS, TABLE, resourceVersion=old)
    assert (event["type"], event["object"]["code"]) == ("ERROR", 410)


async def test_a_sync_client_in_an_async_test_is_told_what_to_do(monkeypatch):
    async with FakeCluster() as cluster, serve(cluster) as server:
        with connect(server.kubeconfig) as http:
            with monkeypatch.context() as patch:
                patch.setattr(bridge, "PICKUP_TIMEOUT", 0.05)
                reply = http.post(JOBS, json=job())
            assert reply.status_code == 503
            assert "asyncio.to_thread" in reply.json()["message"]
            assert (await asyncio.to_thread(http.get, JOBS)).json()["items"] == []


async def test_closing_ends_open_watches_and_leaves_no_task():
    async with FakeCluster() as cluster:
        await cluster.clock.settle()
        before = asyncio.all_tasks()
        server = serve(cluster).start()
        async with (
            connect(server.kubeconfig, httpx.AsyncClient) as http,
            http.stream("GET", JOBS, params={"watch": "1"}) as reply,
        ):
            await server.aclose()
            with pytest.raises(httpx.TransportError):
                await reply.aread()
        assert asyncio.all_tasks() <= before


@pytest.mark.parametrize("path", ["/apis", JOBS, f"{JOBS}?watch=1", "/absent"])
def test_no_reply_may_be_cached_and_each_has_an_audit_id(http, path):
    def headers_of_reply(**sent):
        with http.stream("GET", path, headers=sent) as reply:
            return reply.headers

    replies = [headers_of_reply(), headers_of_reply(), headers_of_reply(Authorization="")]
    assert {each["Cache-Control"] for each in replies} == {"no-cache, private"}
    assert len({UUID(each["Audit-Id"]) for each in replies}) == 3
    assert headers_of_reply(**{"Audit-ID": "mine"})["Audit-Id"] == "mine"
    assert UUID(headers_of_reply(**{"Audit-ID": b"\xff"})["Audit-Id"])


async def test_busy_clients_on_the_clusters_own_loop_still_let_time_move():
    async def keep_the_loop_busy():
        while True:
            await shared.let_time_move()
            await asyncio.sleep(0)

    async with FakeCluster() as cluster:
        shared = bridge.Bridge(cluster, skip_time=False)
        clients = [asyncio.create_task(keep_the_loop_busy()) for _ in range(3)]
        await cluster.clock.advance(60)
        assert cluster.clock.monotonic() == 60
        for client in clients:
            client.cancel()
        await asyncio.wait(clients)
        await shared.aclose()
