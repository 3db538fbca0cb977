"""Refreshing the tokens of a kubeconfig's auth-provider."""

import base64
import errno
import json
import os
import sys
from urllib.parse import parse_qsl

import pytest
import trustme
import yaml

from jobcore import PODS
from jobcore_k8s import ConfigError, KubernetesBackend
from tests.support.stub_server import failure, reply, write_kubeconfig


def jwt(expiry):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": expiry, "sub": "???>>>"}).encode())
    return f"e30.{claims.decode().rstrip('=')}.x"


FRESH = jwt(4_000_000_000)


@pytest.fixture
def issuer(tls_server):
    tls_server.replies = [reply({"token_endpoint": f"{tls_server.url}/token"})]
    tls_server.fallback = reply({"id_token": FRESH})
    return tls_server


@pytest.fixture
def write(server, issuer, authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def write(**changes):
        config = {"id-token": jwt(1), "refresh-token": "first", "idp-issuer-url": issuer.url}
        config |= {"client-id": "c l", "idp-certificate-authority": str(tmp_path / "ca.pem")}
        config |= {key.replace("_", "-"): value for key, value in changes.items()}
        user = {"auth-provider": {"name": "oidc", "config": config}}
        return write_kubeconfig(tmp_path / "config", server.url, user)

    return write


async def token_sent(server, kubeconfig):
    async with KubernetesBackend.connect(kubeconfig) as backend:
        await backend.list(PODS)
    return server.received[-1].headers["Authorization"].removeprefix("Bearer ")


def stored(kubeconfig):
    return yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]["auth-provider"]["config"]


@pytest.mark.parametrize("trusts", ["the system's", "another"])
async def test_an_untrusted_issuer_is_sent_nothing(server, issuer, write, trusts):
    other = base64.b64encode(trustme.CA().cert_pem.bytes()).decode()
    data = other if trusts == "another" else None
    kubeconfig = write(idp_certificate_authority=None, idp_certificate_authority_data=data)
    with pytest.raises(ConfigError, match="its certificate is not trusted"):
        await token_sent(server, kubeconfig)
    assert not issuer.received


async def test_the_refresh_token_never_leaves_tls(server, issuer, write):
    issuer.replies = [reply({"token_endpoint": f"{server.url}/token"})]
    with pytest.raises(ConfigError, match="token_endpoint is not https"):
        await token_sent(server, write())
    issuer.replies = [reply({"token_endpoint": f"{issuer.url}/token"})]
    issuer.fallback = reply("", 307, {"Location": f"{server.url}/token"})
    with pytest.raises(ConfigError, match="status 307"):
        await token_sent(server, write())
    assert not server.received


async def test_a_public_client_is_named_in_a_header_and_then_in_the_form(server, issuer, write):
    issuer.replies.append(reply({"error": "invalid_client"}, 401))
    kubeconfig = write()
    assert await token_sent(server, kubeconfig) == FRESH

    _, first, second = issuer.received
    form = {"grant_type": "refresh_token", "refresh_token": "first"}
    assert first.headers["Authorization"] == "Basic YytsOg=="
    assert dict(parse_qsl(first.body.decode())) == form
    assert "Authorization" not in second.headers
    assert dict(parse_qsl(second.body.decode())) == form | {"client_id": "c l"}
    assert (stored(kubeconfig)["id-token"], stored(kubeconfig)["refresh-token"]) == (FRESH, "first")


async def test_a_kubeconfig_that_is_a_mount_point_is_still_saved(server, write, monkeypatch):
    def busy(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    monkeypatch.setattr(os, "replace", busy)
    kubeconfig = write()
    await token_sent(server, kubeconfig)
    assert stored(kubeconfig)["id-token"] == FRESH
    assert sorted(os.listdir(kubeconfig.parent)) == ["ca.pem", "config"]


async def test_a_saved_kubeconfig_keeps_its_owner_and_mode(server, write):
    kubeconfig = write()
    kubeconfig.chmod(0o640)
    if os.getuid() == 0:  # As under sudo.
        os.chown(kubeconfig, 1234, 1234)
    before = kubeconfig.stat()
    await token_sent(server, kubeconfig)
    after = kubeconfig.stat()
    assert stored(kubeconfig)["id-token"] == FRESH
    for name in ("st_mode", "st_uid", "st_gid"):
        assert getattr(after, name) == getattr(before, name)


@pytest.mark.parametrize("text", ["n", "12e3", "0o17"])
async def test_what_kubectl_would_not_read_as_a_string_is_saved_in_quotes(server, write, text):
    kubeconfig = write(client_id=text)
    await token_sent(server, kubeconfig)
    assert f"client-id: '{text}'" in kubeconfig.read_text()


async def test_a_valid_token_is_not_refreshed(server, issuer, write):
    assert await token_sent(server, write(id_token=FRESH)) == FRESH
    assert not issuer.received


async def test_what_kubectl_refreshed_meanwhile_is_taken_up(server, issuer, write):
    issuer.fallback = reply({"id_token": jwt(2), "refresh_token": "second"})
    server.replies = [failure(401)]
    async with KubernetesBackend.connect(write()) as backend:
        write(id_token=FRESH, refresh_token="third")
        await backend.list(PODS)
    assert server.received[-1].headers["Authorization"] == f"Bearer {FRESH}"
    assert len(issuer.received) == 2


@pytest.mark.parametrize(
    ("changes", "answer", "complaint"),
    [
        ({"id_token": "s3cret"}, None, "not a JWT"),
        ({"refresh_token": ""}, None, "no refresh-token"),
        ({"client_id": ["s3cret"]}, None, "must be a mapping of strings"),
        ({}, reply({"error": "invalid_grant"}, 400), r"\(invalid_grant\); log in again"),
        ({}, reply({"access_token": "s3cret"}), "gave no id_token"),
    ],
)
async def test_a_failed_refresh_is_explained(server, issuer, write, changes, answer, complaint):
    issuer.fallback = answer
    with pytest.raises(ConfigError, match=complaint) as caught:
        await token_sent(server, write(**changes))
    assert "s3cret" not in str(caught.value)


async def test_the_gcp_provider_runs_its_command(server, tmp_path):
    credential = {"access_token": "made", "token_expiry": "2100-01-01T00:00:00Z"}
    (tmp_path / "gcloud.py").write_text(f"print({json.dumps({'credential': credential})!r})")
    config = {"cmd-path": sys.executable, "cmd-args": str(tmp_path / "gcloud.py")}
    user = {"auth-provider": {"name": "gcp", "config": config}}
    kubeconfig = write_kubeconfig(tmp_path / "config", server.url, user)
    assert await token_sent(server, kubeconfig) == stored(kubeconfig)["access-token"] == "made"
