"""Clients inside a pod, and clients that believe they are, reach the fake and nothing else."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from jobcore_fake import Exec, FakeCluster, SyncFakeCluster
from tests.fake.node.specs import container, pod, shell, state

ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
LIST_PODS = f"""
import json, os, ssl, urllib.request
namespace, token = (open("{ACCOUNT}/" + name).read() for name in ("namespace", "token"))
server = "https://{{KUBERNETES_SERVICE_HOST}}:{{KUBERNETES_SERVICE_PORT}}".format(**os.environ)
url = f"{{server}}/api/v1/namespaces/{{namespace}}/pods"
request = urllib.request.Request(url, headers={{"Authorization": "Bearer " + token}})
tls = ssl.create_default_context(cafile="{ACCOUNT}/ca.crt")
(pod,) = json.load(urllib.request.urlopen(request, context=tls))["items"]
print(namespace, pod["spec"]["nodeName"])
"""


def namespaces_are_allowed():
    flags = "-m" if os.geteuid() == 0 else "-rm"
    command = f"unshare {flags} mount -t tmpfs tmpfs /run"
    return subprocess.run(command, shell=True, capture_output=True).returncode == 0


async def output_of(cluster, main, **spec):
    cluster.script(Exec())
    await cluster.submit(pod(main, **spec), "team")
    await cluster.run_until_idle()
    return cluster.logs("pod")


async def test_a_command_sees_no_kubeconfig_but_the_fakes(node, tmp_path, monkeypatch):
    async with FakeCluster() as decoy:
        own = tmp_path / ".kube" / "config"
        own.parent.mkdir()
        own.write_bytes(decoy.kubeconfig.read_bytes())
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setenv("KUBECONFIG", str(own))
        env = [{"name": "KUBECONFIG", "value": str(own)}]
        log = await output_of(node, shell("echo $HOME; ls -A $HOME; cat $KUBECONFIG", env=env))
    home, text = log.split("\n", 1)
    config = yaml.safe_load(text)
    assert [each["cluster"]["server"] for each in config["clusters"]] == [node.server.url]
    assert config["contexts"][0]["context"]["namespace"] == "team"
    assert not Path(home).parent.exists()


async def test_without_the_server_extra_a_command_has_no_cluster(node, monkeypatch):
    monkeypatch.setitem(sys.modules, "jobcore_fake.server.https", None)
    config = yaml.safe_load(await output_of(node, shell("cat $KUBECONFIG")))
    assert config["clusters"][0]["cluster"]["server"].endswith("server-extra.invalid:443")


async def test_a_command_has_a_service_account_where_clients_look(node):
    if not namespaces_are_allowed():
        pytest.skip("this system allows no mount namespace")
    before = sorted(os.listdir("/run"))
    program = LIST_PODS + "print(sorted(os.listdir('/run')))"
    log = await output_of(node, container(command=[sys.executable, "-S", "-c", program]))
    assert log == f"team fake-node\n{sorted({*before, 'secrets'})}\n"
    assert sorted(os.listdir("/run")) == before


async def test_a_pod_can_do_without_the_mount(node):
    script = f'cmp -s {ACCOUNT}/token "$(dirname $KUBECONFIG)/token"'
    await output_of(node, shell(script), automountServiceAccountToken=False)
    assert state(node)["terminated"]["exitCode"] != 0


def test_in_cluster_config_can_be_pointed_at_the_fake():
    from kubernetes import client, config

    settings = client.Configuration()
    with SyncFakeCluster() as cluster:
        with cluster.server.as_in_cluster():
            config.load_incluster_config(settings)
            assert settings.host == cluster.server.url
            (node,) = client.CoreV1Api(client.ApiClient(settings)).list_node().items
        assert node.metadata.name == "fake-node"
    assert f"{ACCOUNT}/token" == config.incluster_config.SERVICE_TOKEN_FILENAME


async def test_only_the_fakes_own_service_account_is_replaced(node, tmp_path):
    for namespace in ("a", "b"):
        node.server.write_service_account(tmp_path / "ours", namespace)
    assert (tmp_path / "ours" / "namespace").read_text() == "b"
    (tmp_path / "token").write_text("precious")
    with pytest.raises(FileExistsError, match="jobcore did not write it"):
        node.server.write_service_account(tmp_path)
    assert (tmp_path / "token").read_text() == "precious"
