import ssl
from contextlib import asynccontextmanager
from functools import partial

import pytest
import trustme
from kubernetes_asyncio.client import ApiClient, Configuration

from jobcore_k8s import KubernetesBackend
from tests.support.stub_server import stub_server, write_kubeconfig


@pytest.fixture(autouse=True)
def _no_proxy_of_the_users(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
async def server():
    async with stub_server() as stub:
        yield stub


@pytest.fixture
def kubeconfig(server, tmp_path):
    return write_kubeconfig(tmp_path / "config", server.url, {"token": "s3cret"})


@pytest.fixture(params=["kubeconfig", "caller's client"])
def connect(request, server, kubeconfig):
    """Each of the two ways to get a backend."""

    @asynccontextmanager
    async def on_own_client():
        async with ApiClient(Configuration(server.url)) as client:
            yield KubernetesBackend(client)

    if request.param == "kubeconfig":
        return partial(KubernetesBackend.connect, kubeconfig)
    return on_own_client


@pytest.fixture
async def backend(connect):
    async with connect() as connected:
        yield connected


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def tls(authority):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", "api.test").configure_cert(tls)
    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_OPTIONAL
    return tls


@pytest.fixture
async def tls_server(tls):
    async with stub_server(tls) as stub:
        yield stub
