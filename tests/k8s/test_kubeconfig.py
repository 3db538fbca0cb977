"""Finding a cluster: kubeconfig files, TLS, proxies and the pod's account."""

import base64
import json
import os
import tempfile
from functools import partial

import pytest
import trustme
import yaml

from jobcore import PODS, TransportError
from jobcore_k8s import ConfigError, KubernetesBackend
from jobcore_k8s.config.sources import find_source
from tests.support.stub_server import failure, reply, stub_server, write_kubeconfig


async def list_pods(kubeconfig=None, context=None):
    async with KubernetesBackend.connect(kubeconfig, context) as backend:
        await backend.list(PODS)
    return backend


def inline(blob):
    return base64.b64encode(blob.bytes()).decode()


async def test_in_a_list_of_files_the_first_to_say_something_wins(server, tmp_path, monkeypatch):
    (tmp_path / "empty").touch()
    write_kubeconfig(tmp_path / "one", server.url, {"token": "first"}, namespace="a")
    write_kubeconfig(tmp_path / "two", f"{server.url}/other", {"token": "second"}, namespace="b")
    files = [str(tmp_path / name) for name in ("missing", "empty", "one", "two")]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(["", *files]))

    assert (await list_pods()).default_namespace == "a"
    assert (await list_pods(context="two")).default_namespace == "b"
    sent = {(each.target, each.headers["Authorization"]) for each in server.received}
    assert sent == {("/api/v1/pods", "Bearer first")}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("dump", [yaml.safe_dump, partial(json.dumps, indent="\t")])
async def test_files_as_people_save_them(server, tmp_path, dump, encoding):
    (tmp_path / "token").write_text("t\n", encoding, newline="\r\n")
    path = write_kubeconfig(tmp_path / "config", server.url, {"tokenFile": "token"}, namespace="a")
    path.write_text(dump(json.loads(path.read_text())) + "\n---\n", encoding, newline="\r\n")
    assert (await list_pods(path)).default_namespace == "a"
    assert server.received[0].headers["Authorization"] == "Bearer t"


def test_the_last_of_a_repeated_key_counts_and_a_date_is_text(tmp_path):
    (tmp_path / "config").write_text(
        "current-context: other\n"
        "clusters: [{name: a, cluster: {server: 'http://127.0.0.1:1'}}]\n"
        "contexts: [{name: a, context: {cluster: a, namespace: 2026-01-02}}]\n"
        "current-context: a\n"
    )
    assert find_source(tmp_path / "config", None).namespace == "2026-01-02"


async def test_the_home_folder_is_the_default(server, tmp_path, monkeypatch):
    (tmp_path / ".kube").mkdir()
    write_kubeconfig(tmp_path / ".kube" / "config", server.url, namespace="home")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG")
    assert (await list_pods()).default_namespace == "home"


async def test_a_server_may_have_a_path(server, tmp_path):
    await list_pods(write_kubeconfig(tmp_path / "config", f"{server.url}/k8s/clusters/c-1/"))
    assert server.received[0].target == "/k8s/clusters/c-1/api/v1/pods"


async def test_a_password_and_impersonation_are_sent(server, tmp_path):
    user = {"username": "u", "password": "p", "as": "ann", "as-groups": ["a", "b"]}
    user["as-user-extra"] = {"example.com/scope": ["view"]}
    await list_pods(write_kubeconfig(tmp_path / "config", server.url, user))
    headers = server.received[0].headers
    assert headers["Authorization"] == "Basic dTpw"
    assert headers["Impersonate-User"] == "ann"
    assert headers.getall("Impersonate-Group") == ["a", "b"]
    assert headers["Impersonate-Extra-example.com%2Fscope"] == "view"


async def test_inline_certificates_leave_no_key_on_disk(
    tls_server, authority, tmp_path, monkeypatch
):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    client = authority.issue_cert("ann.test")
    user = {
        "client-certificate-data": inline(client.cert_chain_pems[0]),
        "client-key-data": inline(client.private_key_pem),
    }
    trust = {"certificate_authority_data": inline(authority.cert_pem)}
    await list_pods(write_kubeconfig(tmp_path / "config", tls_server.url, user, **trust))
    assert tls_server.received[0].peer_certificate["subjectAltName"] == (("DNS", "ann.test"),)
    assert not list(scratch.iterdir())


async def test_a_rejected_certificate_is_read_again_beside_the_kubeconfig(
    tls_server, authority, tmp_path
):
    def issue(name):
        authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(tmp_path / "me.pem")

    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    user = {"client-certificate": "me.pem", "client-key": "me.pem"}
    path = write_kubeconfig(tmp_path / "c", tls_server.url, user, certificate_authority="ca.pem")
    issue("old.test")
    tls_server.replies = [failure(401)]
    async with KubernetesBackend.connect(path) as backend:
        issue("new.test")
        await backend.list(PODS)
    names = [each.peer_certificate["subjectAltName"][0][1] for each in tls_server.received]
    assert names == ["old.test", "new.test"]


async def test_the_server_is_verified_under_its_tls_name(tls_server, authority, tmp_path):
    def config(**cluster):
        return write_kubeconfig(tmp_path / "config", tls_server.url, **cluster)

    trust = {"certificate_authority_data": inline(authority.cert_pem)}
    await list_pods(config(tls_server_name="api.test", **trust))
    await list_pods(config(insecure_skip_tls_verify=True))
    with pytest.raises(TransportError, match="not trusted: Hostname mismatch"):
        await list_pods(config(tls_server_name="other.test", **trust))
    with pytest.raises(TransportError, match="its certificate is not trusted"):
        await list_pods(config(certificate_authority_data=inline(trustme.CA().cert_pem)))
    assert len(tls_server.received) == 2


async def test_requests_go_through_the_proxy_url(server, tmp_path):
    async with stub_server() as proxy:
        await list_pods(write_kubeconfig(tmp_path / "config", server.url, proxy_url=proxy.url))
    assert [each.target for each in proxy.received] == [f"{server.url}/api/v1/pods"]
    assert not server.received


async def test_a_proxys_refusal_does_not_show_its_password(server, tls_server, tmp_path):
    server.fallback = reply("", 407)
    proxy = server.url.replace("//", "//ann:s3cret@")
    with pytest.raises(TransportError, match="the proxy answered 407") as caught:
        await list_pods(write_kubeconfig(tmp_path / "config", tls_server.url, proxy_url=proxy))
    assert "s3cret" not in str(caught.value)
    assert server.received[0].method == "CONNECT"


@pytest.mark.parametrize(
    ("host", "proxied"),
    [
        ("api.test", True),
        ("198.51.100.1", True),
        ("api.inside.test", False),
        ("192.0.2.7", False),
        ("127.0.0.1", False),
        ("inside.test", True),
        ("a.star.test", False),
        ("whole.test", False),
        ("a.whole.test", False),
        ("notwhole.test", True),
        ("port.test:8080", False),
        ("port.test", True),
        ("[2001:db8::1]:8080", False),
        ("[2001:db8::1]", True),
    ],
)
async def test_the_environments_proxy_has_exceptions(tmp_path, monkeypatch, host, proxied):
    monkeypatch.setenv("HTTP_PROXY", "proxy.test:3128")
    exceptions = ".inside.test, 192.0.2.0/24,*.star.test,WHOLE.test,port.test:8080"
    monkeypatch.setenv("NO_PROXY", f"{exceptions},[2001:db8::1]:8080")
    monkeypatch.setenv("no_proxy", "*")  # Upper case wins.
    source = find_source(write_kubeconfig(tmp_path / "config", f"http://{host}"), None)
    assert bool((await source.load()).proxy) == proxied  # Loading connects to nothing.


async def test_a_pod_uses_its_account_and_follows_its_token(
    tls_server, authority, tmp_path, monkeypatch
):
    authority.cert_pem.write_to_path(tmp_path / "ca.crt")
    (tmp_path / "token").write_text("old")
    (tmp_path / "namespace").write_text("team\n")
    monkeypatch.setattr("jobcore_k8s.config.sources._SERVICE_ACCOUNT", tmp_path)
    monkeypatch.delenv("POD_NAMESPACE", raising=False)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", tls_server.url.rpartition(":")[2])
    tls_server.replies = [failure(401)]

    async with KubernetesBackend.connect() as backend:
        (tmp_path / "token").write_text("new")
        await backend.list(PODS)

    assert backend.default_namespace == "team"
    tokens = [each.headers["Authorization"] for each in tls_server.received]
    assert tokens == ["Bearer old", "Bearer new"]


async def test_an_empty_kubeconfig_in_a_pod_gives_way_to_its_account(tmp_path, monkeypatch):
    (tmp_path / "empty").touch()
    monkeypatch.setattr("jobcore_k8s.config.sources._SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "empty"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("POD_NAMESPACE", "team")
    assert find_source(None, None).namespace == "team"


async def test_no_credentials_cross_a_network_in_the_clear(tmp_path, caplog):
    path = write_kubeconfig(tmp_path / "config", "http://api.test", {"token": "t", "as": "ann"})
    access = await find_source(path, None).load()  # Loading connects to nothing.
    assert access.headers == (("Impersonate-User", "ann"),)
    assert "Sending no credentials to api.test" in caplog.text


async def test_with_no_configuration_at_all_it_says_where_it_looked():
    with pytest.raises(ConfigError, match="no-such-kubeconfig, and this is not a pod"):
        await list_pods()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "has no current-context"),
        ("[1]", "must be a mapping"),
        ("users:\n- token: s3cret: x", "is not valid YAML at line 2"),
        ("users:\n- token: *s3cret", "is not valid YAML at line 2"),
        ("users:\n- token: !!binary s3cret", "is not valid YAML at line 2"),
        ("users:\n- token: 's3cret", "is not valid YAML at line 2"),
        ("users:\n- token: s3cret\x1b", "is not valid YAML at line 2"),
        ("users:\n\t- token: s3cret", "at line 2; line 2 has a tab"),
        ("kind: Config\n---\nkind: Config", "has several documents"),
        ("- " * 5000, "is not valid YAML"),
        ("current-context: a\ncontexts: 3", "contexts must be a list"),
        ("current-context: a\ncontexts: [{name: b}]", r'no context "a" \(it has: b\)'),
        ("current-context: a\ncontexts: [{name: a}, {name: a}]", 'more than one context "a"'),
    ],
    ids=lambda value: value[:30],
)
async def test_a_broken_file_is_named(tmp_path, text, complaint):
    (tmp_path / "config").write_text(text)
    with pytest.raises(ConfigError, match=complaint) as caught:
        await list_pods(tmp_path / "config")
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("cluster", "user", "complaint"),
    [
        ({"server": None}, {}, "has no server"),
        ({"server": "ftp://ann:s3cret@127.0.0.1"}, {}, "server must be an http"),
        ({"server": "https://127.0.0.1:port"}, {}, "server must be an http"),
        ({"proxy-url": "socks4://ann:s3cret@127.0.0.1"}, {}, "proxy must be an http"),
        ({"certificate-authority": "gone.pem"}, {}, "gone.pem"),
        ({"certificate-authority-data": "s3cret"}, {}, "is not base64"),
        ({"certificate-authority-data": "AAAA"}, {}, "not a PEM certificate"),
        ({}, {"client-certificate-data": "AAAA"}, "not a matching, unencrypted PEM pair"),
        ({}, {"token": ["s3cret"]}, 'token of user "someone" must be a string'),
        ({}, {"token": "s3cret\nHost: x"}, "control character"),
        ({}, {"tokenFile": "gone"}, "cannot read .*gone: No such file"),
        ({}, {"exec": {"args": ["s3cret"]}}, "needs an apiVersion and a command"),
        ({}, {"auth-provider": {"name": "azure"}}, "auth-provider .* is not supported"),
    ],
)
async def test_a_broken_entry_is_named(tls_server, tmp_path, cluster, user, complaint):
    path = write_kubeconfig(tmp_path / "config", tls_server.url, user)
    config = json.loads(path.read_text())
    config["clusters"][0]["cluster"].update(cluster)
    path.write_text(json.dumps(config))
    with pytest.raises(ConfigError, match=complaint) as caught:
        await list_pods(path)
    assert "s3cret" not in str(caught.value)
