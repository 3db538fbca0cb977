"""The WebApp example as a program."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from examples.webapp_operator import Spec, WebApp, operator
from jobcore import Controller
from jobcore.runtime import Manager, find_condition
from jobcore.typed import ObjectMeta
from jobcore_k8s import main

PROGRAM = Path(__file__).parents[2] / "examples/webapp_operator.py"
TOKENS = "/api/v1/namespaces/default/serviceaccounts/webapp/token"


def manifests(capsys, *flags):
    with pytest.raises(SystemExit) as stop:
        main(operator, "webapp", ["manifests", *flags])
    assert stop.value.code == 0
    return capsys.readouterr().out


def test_manifests_with_an_image_install_on_an_empty_cluster(capsys, jobcore_sync_cluster):
    text = manifests(capsys, "-n", "ops", "--watch-namespace", "shop", "--image", "webapp:1")
    objects = [*yaml.safe_load_all(text)]
    assert [(each["kind"], each["metadata"].get("namespace")) for each in objects] == [
        *[("Namespace", None)] * 2,
        ("CustomResourceDefinition", None),
        ("ServiceAccount", "ops"),
        *[(kind, place) for place in ("shop", "ops") for kind in ("Role", "RoleBinding")],
        ("Deployment", "ops"),
    ]
    jobcore_sync_cluster.submit(text)
    words = jobcore_sync_cluster.pods()[0]["spec"]["containers"][0]["args"]
    assert words == ["run", "--lease-namespace=ops", "--listen=:8080", "--namespace=shop"]


def test_manifests_follow_the_managers_lease_and_print_no_built_in_namespace(capsys):
    def in_kube_system(backend):
        return Manager(backend, Controller(backend), lease=("kube-system", "own"))

    with pytest.raises(SystemExit):
        main(in_kube_system, "jobs", ["manifests"])
    objects = yaml.safe_load_all(capsys.readouterr().out)
    assert [(each["kind"], each["metadata"].get("namespace")) for each in objects] == [
        ("ServiceAccount", "kube-system"),
        *[(kind, None) for kind in ("ClusterRole", "ClusterRoleBinding")],
        *[(kind, "kube-system") for kind in ("Role", "RoleBinding")],
    ]


@pytest.mark.cluster
@pytest.mark.jobcore(real=True)
def test_it_works_with_only_the_rights_that_it_prints(capsys, jobcore_sync_cluster, tmp_path):
    cluster = jobcore_sync_cluster
    cluster.submit(manifests(capsys))
    token = cluster.call(lambda: cluster.backend.inner.raw("POST", TOKENS, {}))["status"]["token"]
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": token}
    (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
    cluster.submit({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}})
    cluster.submit(WebApp(ObjectMeta(name="shop"), Spec("shop:1", secret="key")))
    env = os.environ | {"KUBECONFIG": str(tmp_path / "kubeconfig")}

    def is_ready():
        assert process.poll() is None, process.stderr.read()
        return (find_condition(cluster.get(WebApp, "shop"), "Ready") or {}).get("status") == "True"

    with subprocess.Popen(
        [sys.executable, PROGRAM], env=env, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            while not is_ready():
                assert cluster.clock.monotonic() < 100
        finally:
            process.send_signal(signal.SIGTERM)
        log = process.stderr.read()
    assert (process.returncode, "WARNING" in log, "ERROR" in log) == (0, False, False), log
