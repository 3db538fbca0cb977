"""Replies that are not the API server's: error pages and redirects. And the server's warnings."""

import base64

import pytest
from aiohttp import web

from jobcore import BATCH_JOBS, JOBS, PODS, ApiError, TransportError
from jobcore_k8s import KubernetesBackend
from tests.support.stub_server import failure, hang_up, reply, stub_server, write_kubeconfig

PAGE_404 = reply("404 page not found\n", 404)


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr("jobcore_k8s.http.retry._FIRST_PAUSE", 0)


def moved(location, code=307):
    return reply("", code, {"Location": location})


@pytest.mark.parametrize("code", [302, 400, 401, 403, 404, 409, 410, 413, 422])
@pytest.mark.parametrize("page", ["<html>\n no \n</html>", {"message": "no", "code": 404}, ""])
async def test_a_refusal_that_is_no_status_proves_nothing(server, backend, code, page):
    server.fallback = reply(page, code)
    with pytest.raises(TransportError, match=f"not a Kubernetes Status.*{code}") as caught:
        await backend.delete(PODS, "team", "p")
    assert caught.value.may_have_applied
    assert "\n" not in str(caught.value)
    assert len(server.received) == 1
    for read in (backend.get(JOBS, "team", "j"), anext(backend.watch(JOBS, resource_version="1"))):
        with pytest.raises(TransportError):
            await read


async def test_a_read_outlasts_an_error_page(server, backend):
    server.replies = [PAGE_404, reply({"found": True})]
    assert await backend.get(PODS, "team", "p") == {"found": True}


def discovery(versions, plurals):
    async def answer(request):
        if request.path == "/apis":
            groups = [{"versions": [{"groupVersion": each} for each in versions]}]
            return web.json_response({"groups": groups})
        if request.path == f"/apis/{BATCH_JOBS.api_version}":
            return web.json_response({"resources": [{"name": each} for each in plurals]})
        return await PAGE_404(request)

    return answer


@pytest.mark.parametrize(
    ("versions", "plurals", "error"),
    [
        (["batch/v1"], [], ApiError),
        ([BATCH_JOBS.api_version], ["others"], ApiError),
        ([BATCH_JOBS.api_version], [BATCH_JOBS.plural], TransportError),
    ],
)
async def test_a_plain_404_counts_only_if_discovery_lacks_the_resource(
    server, backend, versions, plurals, error
):
    server.fallback = discovery(versions, plurals)
    for call in (
        backend.list(BATCH_JOBS),
        backend.get(BATCH_JOBS, "team", "j"),
        backend.update_status(BATCH_JOBS, "team", "j", {}),
        anext(backend.watch(BATCH_JOBS, "team", resource_version="1")),
    ):
        with pytest.raises(error) as caught:
            await call
        assert caught.value.code == 404


async def test_a_write_is_sent_again_if_its_kind_has_only_just_been_served(server, backend):
    discover = discovery([BATCH_JOBS.api_version], [BATCH_JOBS.plural])
    server.replies = [PAGE_404, discover, discover, reply({"created": True})]
    assert await backend.create(BATCH_JOBS, "team", {}) == {"created": True}


@pytest.mark.parametrize("code", [301, 302, 303, 307, 308])
async def test_a_read_follows_a_redirect_with_its_credentials(server, kubeconfig, code):
    server.replies = [moved("/gateway/p%20q?a=b%26c", code), reply({"found": True})]
    async with KubernetesBackend.connect(kubeconfig) as backend:
        assert await backend.get(PODS, "team", "p") == {"found": True}
    assert server.received[1].target == "/gateway/p%20q?a=b%26c"
    assert server.received[1].headers["Authorization"] == "Bearer s3cret"


async def test_a_log_follows_a_redirect(server, backend):
    server.replies = [moved("/elsewhere"), reply("output")]
    assert [chunk async for chunk in backend.logs("team", "p", "main")] == [b"output"]


@pytest.mark.parametrize("code", [307, 308])
async def test_a_write_follows_a_redirect_that_keeps_it_a_write(server, backend, code):
    server.replies = [moved(f"{server.url}/gateway", code), reply({"made": True}, 201)]
    assert await backend.create(PODS, "team", {"a": 1}) == {"made": True}
    assert [(each.method, each.body) for each in server.received] == [("POST", b'{"a":1}')] * 2


@pytest.mark.parametrize("code", [301, 302, 303])
async def test_a_write_never_becomes_a_read(server, backend, code):
    server.replies = [moved("/gateway", code)]
    with pytest.raises(TransportError, match=str(code)):
        await backend.create(PODS, "team", {})
    assert len(server.received) == 1


@pytest.mark.parametrize("location", ["/again", "ftp://127.0.0.1/", "http://[", ""])
async def test_a_redirect_that_leads_nowhere_is_an_error(server, backend, location):
    server.fallback = moved(location)
    with pytest.raises(TransportError, match="307"):
        await backend.get(PODS, "team", "p")


@pytest.fixture
async def identified(tls_server, authority, tmp_path):
    """A backend with a token, a certificate and someone to impersonate."""
    pem = authority.issue_cert("ann.test").private_key_and_cert_chain_pem.bytes()
    user = {"token": "s3cret", "as": "ann"}
    user |= dict.fromkeys(
        ("client-certificate-data", "client-key-data"), base64.b64encode(pem).decode()
    )
    trusted = base64.b64encode(authority.cert_pem.bytes()).decode()
    path = write_kubeconfig(
        tmp_path / "config", tls_server.url, user, certificate_authority_data=trusted
    )
    async with KubernetesBackend.connect(path) as backend:
        yield backend


async def test_another_host_is_shown_no_credential(identified, tls_server, tls):
    async with stub_server(tls) as other:
        tls_server.replies = [moved(f"{other.url}/p")]
        other.replies = [moved("/q"), reply({"found": True})]
        assert await identified.get(PODS, "team", "p") == {"found": True}
    assert tls_server.received[0].peer_certificate
    assert len(other.received) == 2
    for request in other.received:
        assert not request.peer_certificate
        assert not {"Authorization", "Impersonate-User"} & set(request.headers)


async def test_no_write_goes_to_another_host_and_no_read_leaves_tls(
    identified, tls_server, server, tls
):
    async with stub_server(tls) as other:
        tls_server.fallback = moved(other.url)
        with pytest.raises(TransportError, match="307"):
            await identified.create(PODS, "team", {})
        tls_server.fallback = moved(server.url)
        with pytest.raises(TransportError, match="307"):
            await identified.get(PODS, "team", "p")
    assert not other.received + server.received


async def test_a_read_is_sent_again_when_its_idle_connection_is_closed(server, backend):
    await backend.get(PODS, "team", "p")
    server.replies = [hang_up, reply({"found": True})]
    assert await backend.get(PODS, "team", "p") == {"found": True}


async def test_each_warning_is_logged_once(server, backend, caplog):
    first, second = r'299 - "unknown field \"a\""', '299 - "b, then c"'
    headers = [("Warning", f'{first}, 110 cache "stale"'), ("Warning", second)]
    server.replies = [reply({}, headers=headers), reply({}, headers=headers)]
    server.fallback = reply({"kind": "Status"}, 422, {"Warning": '299 - "refused \u202e"'})
    await backend.create(PODS, "team", {})
    assert [chunk async for chunk in backend.logs("team", "p", "main")]
    with pytest.raises(ApiError):
        await backend.create(PODS, "team", {})
    said = ['unknown field "a"', "b, then c", r"refused \u202e"]
    assert caplog.messages == [f"The cluster warns: {each}" for each in said]


async def test_a_status_is_believed(server, backend):
    server.replies = [failure(404, "NotFound", 'jobs "j" not found')]
    with pytest.raises(ApiError, match="not found"):
        await backend.get(JOBS, "team", "j")
    assert len(server.received) == 1
