"""What a kubeconfig means. Each case is put to jobcore, and under `-m cluster` to kubectl too."""

import asyncio
import base64
import json
import os

import pytest

from jobcore import PODS
from jobcore_k8s import ConfigError, KubernetesBackend
from tests.support.control_plane import LATEST, assets_of
from tests.support.stub_server import write_kubeconfig

V1 = "client.authentication.k8s.io/v1"
TOKEN = {"token": "static"}
FILE = {"tokenFile": "token"}
PASSWORD = {"username": "u", "password": "p"}
CERTIFICATE = {"client-certificate": "me.pem", "client-key": "me.pem"}
OIDC_CONFIG = {"idp-issuer-url": "https://127.0.0.1", "client-id": "c"}
OIDC = {"auth-provider": {"name": "oidc", "config": OIDC_CONFIG}}
REFUSED = "refused"


def plugin(status=None, **options):
    answer = {"apiVersion": V1, "kind": "ExecCredential", "status": status or {"token": "plugin"}}
    script = f"echo \"$KUBERNETES_EXEC_INFO\" > info; echo '{json.dumps(answer)}'"
    entry = {"apiVersion": V1, "command": "sh", "args": ["-c", script], "interactiveMode": "Never"}
    return {"exec": entry | options}


# The user, the cluster, then the Authorization header and whether a certificate is shown.
CASES = {
    "a token file wins over a token": (TOKEN | FILE, {}, ("Bearer filed", False)),
    "a token stands in for its file": (TOKEN | {"tokenFile": "gone"}, {}, ("Bearer static", False)),
    "a plugin alone is run": (plugin(), {}, ("Bearer plugin", False)),
    "a token wins over a plugin": (TOKEN | plugin(), {}, ("Bearer static", False)),
    "a token file wins over a plugin": (FILE | plugin(), {}, ("Bearer filed", False)),
    "a password wins over a plugin": (PASSWORD | plugin(), {}, ("Basic dTpw", False)),
    "a certificate wins over a plugin": (CERTIFICATE | plugin(), {}, (None, True)),
    "a token wins over a provider": (TOKEN | OIDC, {}, ("Bearer static", False)),
    "a token and a certificate": (TOKEN | CERTIFICATE, {}, ("Bearer static", True)),
    "unknown fields": (TOKEN | {"novel": 3}, {"novel": [1]}, ("Bearer static", False)),
    "a token and a password": (TOKEN | PASSWORD, {}, REFUSED),
    "a plugin and a provider": (plugin() | OIDC, {}, REFUSED),
    "an authority, unverified": (TOKEN, {"insecure-skip-tls-verify": True}, REFUSED),
    "two authorities": (TOKEN, {"certificate-authority-data": "AAAA"}, REFUSED),
    "two certificates": (CERTIFICATE | {"client-certificate-data": "AAAA"}, {}, REFUSED),
    "groups of no user": (TOKEN | {"as-groups": ["a"]}, {}, REFUSED),
    "a plugin that needs a terminal": (plugin(interactiveMode="Always"), {}, REFUSED),
    "an unknown interactiveMode": (plugin(interactiveMode="Often"), {}, REFUSED),
    "a removed apiVersion": (plugin(apiVersion=f"{V1}alpha1"), {}, REFUSED),
    "an answer in another apiVersion": (plugin(apiVersion=f"{V1}beta1"), {}, REFUSED),
    "a plugin's key alone": (plugin({"token": "t", "clientKeyData": "k"}), {}, REFUSED),
}


async def jobcore_accepts(kubeconfig):
    try:
        async with KubernetesBackend.connect(kubeconfig) as backend:
            await backend.list(PODS)
    except ConfigError:
        return False
    return True


@pytest.fixture(params=["jobcore", pytest.param("kubectl", marks=pytest.mark.cluster)])
def accepts(request):
    if request.param == "jobcore":
        return jobcore_accepts
    kubectl = assets_of(LATEST) / "kubectl"

    async def kubectl_accepts(kubeconfig):
        words = (kubectl, f"--kubeconfig={kubeconfig}", "get", "--raw=/api/v1/pods")
        child = await asyncio.create_subprocess_exec(*words, stdin=asyncio.subprocess.DEVNULL)
        return await child.wait() == 0

    return kubectl_accepts


@pytest.fixture
def write(tls_server, authority, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "isatty", lambda _: False)
    authority.cert_pem.write_to_path("ca.pem")
    authority.issue_cert("ann.test").private_key_and_cert_chain_pem.write_to_path("me.pem")
    (tmp_path / "token").write_text("filed\n")
    return lambda user, cluster: write_kubeconfig(
        tmp_path / "config", tls_server.url, user, certificate_authority="ca.pem", **cluster
    )


async def test_which_credential_is_sent(accepts, write, tls_server):
    seen = {}
    for name, (user, cluster, _) in CASES.items():
        seen[name] = REFUSED
        if await accepts(write(user, cluster)):
            request = tls_server.received.pop()
            seen[name] = request.headers.get("Authorization"), bool(request.peer_certificate)
    assert seen == {name: expected for name, (_, _, expected) in CASES.items()}
    assert not tls_server.received


async def test_what_a_plugin_is_told(accepts, write, tls_server, authority, tmp_path):
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}
    cluster = {"tls-server-name": "api.test", "disable-compression": True}
    assert await accepts(
        write(plugin(provideClusterInfo=True), cluster | {"extensions": [extension]})
    )
    cluster |= {
        "server": tls_server.url,
        "certificate-authority-data": base64.b64encode(authority.cert_pem.bytes()).decode(),
        "config": {"audience": "a"},
    }
    assert json.loads((tmp_path / "info").read_text()) == {
        "apiVersion": V1,
        "kind": "ExecCredential",
        "spec": {"interactive": False, "cluster": cluster},
    }


async def test_a_server_with_no_scheme_and_no_tls_settings_is_http(accepts, server, tmp_path):
    assert await accepts(write_kubeconfig(tmp_path / "c", server.url.removeprefix("http://")))
    assert len(server.received) == 1
