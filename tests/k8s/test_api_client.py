"""The kubernetes-asyncio client that a backend hands out, and a backend on the caller's client."""

import asyncio
import gc
import warnings

import aiohttp
import pytest
from aiohttp import web
from kubernetes_asyncio.client import ApiClient, ApiException, AppsV1Api, Configuration, CoreV1Api

from jobcore import PODS, TransportError
from jobcore_k8s import KubernetesBackend
from tests.support.stub_server import failure, hang, reply, stream, stub_server, write_kubeconfig

SCALE = reply({"spec": {"replicas": 3}})


async def output(request):
    socket = web.WebSocketResponse(protocols=["v4.channel.k8s.io"])
    await socket.prepare(request)
    await socket.send_bytes(b"\1hello")
    await socket.close()
    return socket


def run_in_pod(api, **options):
    return CoreV1Api(api).connect_get_namespaced_pod_exec("p", "team", command=["ls"], **options)


@pytest.fixture
def issue(authority, tmp_path):
    def write(name):
        authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(tmp_path / "me.pem")
        (tmp_path / "token").write_text(name)

    return write


@pytest.fixture
async def identified(tls_server, authority, issue, tmp_path):
    issue("first.test")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    user = {"tokenFile": "token", "client-certificate": "me.pem", "client-key": "me.pem"}
    user |= {"as": "ann", "as-groups": ["a", "b"]}
    cluster = {"certificate_authority": "ca.pem", "tls_server_name": "api.test"}
    path = write_kubeconfig(tmp_path / "config", tls_server.url, user, **cluster)
    async with KubernetesBackend.connect(path) as backend:
        yield backend


def identity(request):
    ((_, name),) = request.peer_certificate["subjectAltName"]
    return name, request.headers["Authorization"], request.headers.getall("Impersonate-Group")


async def test_one_client_scales_and_execs_with_credentials_that_rotate(
    identified, tls_server, issue
):
    tls_server.replies = [SCALE, failure(401), SCALE, output]
    async with identified.api_client() as api:
        for _ in range(2):
            scale = await AppsV1Api(api).patch_namespaced_deployment_scale("d", "team", {"a": 1})
            assert scale.spec.replicas == 3
            issue("second.test")
        assert await run_in_pod(api) == "hello"
    assert [identity(each) for each in tls_server.received] == [
        (name, f"Bearer {name}", ["a", "b"]) for name in ["first.test"] * 2 + ["second.test"] * 2
    ]


async def test_an_exec_can_be_read_as_it_comes(server, backend):
    server.replies = [output]
    async with (
        backend.api_client() as api,
        await run_in_pod(api, _preload_content=False) as socket,
    ):
        assert [message.data async for message in socket] == [b"\1hello"]


async def test_a_pod_named_exec_is_only_read_and_errors_are_the_librarys(server, backend):
    server.replies = [failure(404)]
    async with backend.api_client() as api:
        with pytest.raises(ApiException):
            await CoreV1Api(api).read_namespaced_pod("exec", "team")
    assert "Upgrade" not in server.received[0].headers


async def test_an_exec_is_not_redirected(identified, tls_server, tls):
    async with stub_server(tls) as other, identified.api_client() as api:
        tls_server.replies = [reply("", 307, {"Location": other.url})]
        with pytest.raises(aiohttp.WSServerHandshakeError, match="307"):
            await run_in_pod(api)
    assert not other.received


async def test_a_backend_on_the_handed_out_client_has_the_same_credentials(identified, tls_server):
    async with identified.api_client() as api:
        await KubernetesBackend(api).list(PODS)
    await identified.list(PODS)
    assert [identity(each)[0] for each in tls_server.received] == ["first.test"] * 2


async def test_closing_the_callers_client_closes_all_its_backends(server):
    server.replies = [stream(b"first", then=hang)]
    with warnings.catch_warnings(record=True) as leaks:
        warnings.simplefilter("always", ResourceWarning)
        async with ApiClient(Configuration(server.url)) as client:
            one, other = KubernetesBackend(client), KubernetesBackend(client)
            log = one.logs("team", "p", "main", follow=True)
            await anext(log)
            await other.list(PODS)
        for call in (anext(log), other.list(PODS), KubernetesBackend(client).list(PODS)):
            with pytest.raises(TransportError, match="closed"):
                await asyncio.wait_for(call, 20)
        del one, other, client, log, call
        gc.collect()
    assert not [each for each in leaks if "aiohttp.client" in str(each.message)]


async def test_the_callers_own_headers_do_not_follow_a_redirect(identified, tls_server, tls):
    async with stub_server(tls) as other, identified.api_client() as api:
        api.set_default_header("X-Gateway-Key", "s3cret")
        tls_server.replies, other.replies = [reply("", 302, {"Location": other.url})], [SCALE]
        await AppsV1Api(api).read_namespaced_deployment_scale("d", "team")
    assert "X-Gateway-Key" in tls_server.received[0].headers
    assert "X-Gateway-Key" not in other.received[0].headers
