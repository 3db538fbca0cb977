"""Credentials that expire, rotate or come from a plugin."""

import asyncio
import base64
import json
import time
from types import SimpleNamespace

import pytest
import yaml
from kubernetes_asyncio.client import ApiClient, Configuration

from jobcore import PODS, ApiError
from jobcore.model.wire import format_time
from jobcore_k8s import ConfigError, KubernetesBackend
from tests.support.stub_server import failure, reply, stream, stub_server, write_kubeconfig


@pytest.fixture
def clock(monkeypatch):
    """The time by which credentials fall due. Add to `.now`."""
    clock = SimpleNamespace(now=1000.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("jobcore_k8s.http.credentials.time", clock)
    monkeypatch.setattr("jobcore_k8s.http.credentials._WAIT_WHEN_DUE", 60)
    return clock


@pytest.fixture
def token_file(tmp_path):
    path = tmp_path / "token"
    path.write_text("old\n")
    return path


@pytest.fixture
async def backend(server, tmp_path, token_file, clock):
    kubeconfig = write_kubeconfig(tmp_path / "config", server.url, {"tokenFile": "token"})
    async with KubernetesBackend.connect(kubeconfig) as connected:
        yield connected


def tokens(server):
    return [each.headers["Authorization"].removeprefix("Bearer ") for each in server.received]


def accepting(token, answer):
    async def check(request):
        valid = request.headers["Authorization"] == f"Bearer {token}"
        return await (answer if valid else failure(401, "Unauthorized"))(request)

    return check


def with_plugin(tmp_path, server, script, **options):
    plugin = tmp_path / "plugin"
    plugin.write_text(f"#!/bin/sh\ncd '{tmp_path}'\n{script}\n")
    plugin.chmod(0o700)
    entry = {"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin"}
    user = {"exec": entry | {"interactiveMode": "Never"} | options}
    return KubernetesBackend.connect(write_kubeconfig(tmp_path / "config", server.url, user))


def numbered_tokens(**status):
    output = json.dumps({"status": {"token": "run-%d", **status}})
    return f"echo >> runs; printf '{output}' $(wc -l < runs)"


async def test_a_token_file_is_read_again_each_minute(server, backend, token_file, clock):
    token_file.write_text("new")
    await backend.list(PODS)
    clock.now += 61
    await backend.list(PODS)
    assert tokens(server) == ["old", "new"]


async def test_a_rejected_write_is_resent_with_the_new_token(server, backend, token_file):
    server.fallback = accepting("new", reply({}))
    token_file.write_text("new")
    await backend.create(PODS, "team", {})
    assert tokens(server) == ["old", "new"]


async def test_a_rejected_watch_is_reopened_with_the_new_token(server, backend, token_file):
    server.fallback = accepting("new", stream(b'{"type": "ADDED", "object": {}}\n'))
    token_file.write_text("new")
    assert len([event async for event in backend.watch(PODS, resource_version="1")]) == 1


async def test_a_rejection_with_no_other_token_is_raised(server, backend):
    server.fallback = failure(401, "Unauthorized")
    with pytest.raises(ApiError, match="401"):
        await backend.list(PODS)
    assert tokens(server) == ["old"]


@pytest.mark.parametrize("spoil", [lambda path: path.unlink(), lambda path: path.write_text("")])
async def test_a_failed_reload_keeps_the_old_token(server, backend, token_file, clock, spoil):
    spoil(token_file)
    clock.now += 61
    await backend.list(PODS)
    token_file.write_text("new")
    clock.now += 6
    await backend.list(PODS)
    assert tokens(server) == ["old", "new"]


async def test_a_plugin_runs_again_shortly_before_its_token_expires(server, tmp_path, clock):
    script = numbered_tokens(expirationTimestamp=format_time(time.time() + 1000))
    async with with_plugin(tmp_path, server, script) as backend:
        for seconds in (0, 500, 450):
            clock.now += seconds
            await backend.list(PODS)
    assert tokens(server) == ["run-1", "run-1", "run-2"]


async def test_many_rejections_run_the_plugin_once(server, tmp_path):
    server.fallback = accepting("run-2", reply({"items": []}))
    async with with_plugin(tmp_path, server, numbered_tokens()) as backend:
        await asyncio.gather(*(backend.list(PODS) for _ in range(20)))
    assert (tmp_path / "runs").read_text() == "\n\n"


async def test_a_plugin_whose_tokens_are_all_rejected_is_not_run_in_a_loop(server, tmp_path, clock):
    server.fallback = failure(401, "Unauthorized")
    async with with_plugin(tmp_path, server, numbered_tokens()) as backend:
        for _ in range(5):
            with pytest.raises(ApiError, match="401"):
                await backend.list(PODS)
    assert set(tokens(server)) == {"run-1", "run-2"}


async def test_a_plugin_gets_its_arguments_environment_and_cluster(server, tmp_path):
    script = """echo "$KUBERNETES_EXEC_INFO" > info; echo '{"status": {"token": "'"$1$WHO"'"}}'"""
    options = {"args": ["a b;"], "env": [{"name": "WHO", "value": "ann"}]}
    async with with_plugin(tmp_path, server, script, provideClusterInfo=True, **options) as backend:
        await backend.list(PODS)
    assert tokens(server) == ["a b;ann"]
    spec = json.loads((tmp_path / "info").read_text())["spec"]
    assert spec == {"interactive": False, "cluster": {"server": server.url}}


@pytest.mark.parametrize(
    ("script", "options", "complaint"),
    [
        ("echo 'please\n log in' >&2; exit 3", {}, "exited with status 3: please log in$"),
        ("echo s3cret", {}, "printed no valid ExecCredential$"),
        ("", {"command": "./gone", "installHint": "Get it\nhere"}, "No such file.*Get it here$"),
    ],
)
async def test_a_failing_plugin_is_explained(server, tmp_path, script, options, complaint):
    with pytest.raises(ConfigError, match=complaint):
        await with_plugin(tmp_path, server, script, **options).__aenter__()


async def test_a_plugin_that_hangs_is_given_up(server, tmp_path, monkeypatch):
    monkeypatch.setattr("jobcore_k8s.config.exec_plugin._TIMEOUT", 0.1)
    with pytest.raises(ConfigError, match="ran for over"):
        await with_plugin(tmp_path, server, "exec sleep 60").__aenter__()


async def test_a_plugin_may_leave_an_agent_that_holds_its_stderr(server, tmp_path, monkeypatch):
    monkeypatch.setattr("jobcore_k8s.config.exec_plugin._TIMEOUT", 10)
    monkeypatch.setattr("jobcore_k8s.config.plugin_process._REST_OF_LINE_SECONDS", 0.01)
    agent = "(until [ -e go ]; do sleep 0.01; done) > /dev/null &"
    try:
        async with with_plugin(tmp_path, server, f"{agent} {numbered_tokens()}") as backend:
            await backend.list(PODS)
    finally:
        (tmp_path / "go").touch()
    assert tokens(server) == ["run-1"]


async def test_a_slow_plugin_holds_up_no_request_and_outlives_those_that_give_up(
    server, tmp_path, clock, monkeypatch
):
    monkeypatch.setattr("jobcore_k8s.http.credentials._WAIT_WHEN_DUE", 0.01)
    script = "while [ -e runs -a ! -e go ]; do sleep 0.01; done; "
    script += numbered_tokens(expirationTimestamp=format_time(time.time() + 1000))
    async with with_plugin(tmp_path, server, script) as backend:
        clock.now += 950
        await backend.list(PODS)
        assert tokens(server) == ["run-1"]

        server.fallback = accepting("run-2", reply({"items": []}))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(backend.list(PODS), 0.05)
        (tmp_path / "go").touch()
        await backend.list(PODS)
    assert (tmp_path / "runs").read_text() == "\n\n"


async def test_a_plugins_words_are_logged_while_it_waits(server, tmp_path, caplog):
    script = r"printf 'Sign in\033[2J' >&2; until [ -e go ]; do sleep 0.01; done"
    connecting = asyncio.create_task(with_plugin(tmp_path, server, script).__aenter__())
    async with asyncio.timeout(20):
        while r"plugin: Sign in\x1b[2J" not in caplog.messages:
            await asyncio.sleep(0.01)
    (tmp_path / "go").touch()
    with pytest.raises(ConfigError, match="no valid ExecCredential: Sign in"):
        await connecting


async def test_a_refreshed_oidc_token_is_used_and_stored(server, tmp_path):
    def jwt(expiry):
        return f"e30.{base64.b64encode(json.dumps({'exp': expiry}).encode()).decode()}.x"

    fresh = jwt(4_000_000_000)
    async with stub_server() as issuer:
        json_type = {"Content-Type": "application/json"}
        issuer.replies = [
            reply({"token_endpoint": f"{issuer.url}/token"}, headers=json_type),
            reply({"id_token": fresh, "refresh_token": "second"}, headers=json_type),
        ]
        config = {"id-token": jwt(1), "refresh-token": "first", "idp-issuer-url": issuer.url}
        config |= {"client-id": "jobcore", "client-secret": "s3cret"}
        user = {"auth-provider": {"name": "oidc", "config": config}}
        path = write_kubeconfig(tmp_path / "config", server.url, user)
        async with KubernetesBackend.connect(path) as backend:
            await backend.list(PODS)
    assert tokens(server) == [fresh]
    stored = yaml.safe_load(path.read_text())["users"][0]["user"]["auth-provider"]["config"]
    assert stored["refresh-token"] == "second"


async def test_the_callers_client_lends_its_headers_and_refresh_hook(server, clock):
    configuration = Configuration(server.url, api_key_prefix={"BearerToken": "Bearer"})
    configuration.refresh_api_key_hook = lambda it: it.api_key.update(BearerToken=str(clock.now))
    async with ApiClient(configuration, header_name="X-Team", header_value="a") as client:
        backend = KubernetesBackend(client)
        await backend.list(PODS)
        clock.now += 2
        await backend.list(PODS)
        assert not client.rest_client.pool_manager.closed
    assert tokens(server) == ["1000.0", "1002.0"]
    assert server.received[0].headers["X-Team"] == "a"
