"""Unmodified Helm against the fake. `make test-tools` installs it and runs these."""

import os
import subprocess
from pathlib import Path

import pytest

from jobcore_fake import Run
from tests.fake.server.harness import connect
from tools.control_plane import TOOLS

CHART = Path(__file__).with_name("chart")
RBAC = "/apis/rbac.authorization.k8s.io/v1"
SERVICE = "/api/v1/namespaces/shop/services/reports"
CRON_JOB = "/apis/batch/v1/namespaces/shop/cronjobs/reports"
CLUSTER_WIDE = [f"{RBAC}/clusterroles/reports", f"{RBAC}/clusterrolebindings/reports"]
EVERYTHING = [
    *(SERVICE, CRON_JOB, *CLUSTER_WIDE),
    "/api/v1/namespaces/shop/serviceaccounts/reports",
    "/api/v1/namespaces/shop/persistentvolumeclaims/reports",
    f"{RBAC}/namespaces/shop/roles/reports",
    f"{RBAC}/namespaces/shop/rolebindings/reports",
]


@pytest.fixture
def cluster(jobcore_sync_cluster):
    return jobcore_sync_cluster


@pytest.fixture
def http(cluster):
    with connect(cluster.kubeconfig) as client:
        yield client


@pytest.fixture(params=["3.19", "4.2"])
def helm(request, cluster, tmp_path):
    def run(*words, status=0):
        command = [TOOLS / f"helm-{request.param}/bin/helm", "--namespace=shop", *words]
        env = {"PATH": os.defpath, "HOME": tmp_path, "KUBECONFIG": cluster.kubeconfig}
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=150)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def outcomes(cluster):
    ends = (entry for entry in cluster.timeline if entry.kind == "job-finished")
    return [(entry.job, entry.details["outcome"], entry.details["failed"]) for entry in ends]


def test_a_release_from_install_to_uninstall(helm, cluster, http):
    cluster.script(1, 0, image="migrate:1")
    cluster.script(Run(logs="all checks passed"), image="smoke:1")

    assert "STATUS: deployed" in helm("install", "reports", CHART, "--create-namespace", "--wait")
    assert [http.get(path).status_code for path in EVERYTHING] == [200] * len(EVERYTHING)
    address = http.get(SERVICE).json()["spec"]["clusterIP"]

    report = helm("test", "reports", "--logs")
    assert "Succeeded" in report
    assert "all checks passed" in report

    changes = "--set=schedule=@hourly,port=8080,migration=migrate:2,clusterRole=false"
    assert "REVISION: 2" in helm("upgrade", "reports", CHART, changes, "--wait")
    assert http.get(CRON_JOB).json()["spec"]["schedule"] == "@hourly"
    service = http.get(SERVICE).json()["spec"]
    assert ([port["port"] for port in service["ports"]], service["clusterIP"]) == ([8080], address)
    assert [http.get(path).status_code for path in CLUSTER_WIDE] == [404, 404]

    helm("rollback", "reports", "1")
    assert http.get(CRON_JOB).json()["spec"]["schedule"] == "0 3 * * *"

    assert "uninstalled" in helm("uninstall", "reports", "--wait")
    assert [http.get(path).status_code for path in EVERYTHING] == [404] * len(EVERYTHING)
    assert outcomes(cluster) == [
        ("migrate", "Complete", 1),
        ("migrate", "Complete", 0),
        ("farewell", "Complete", 0),
    ]


def test_a_failing_hook_fails_the_install(helm, cluster, http):
    cluster.script(1, image="migrate:1")
    assert "pre-install" in helm("install", "reports", CHART, "--create-namespace", status=1)
    assert outcomes(cluster) == [("migrate", "Failed", 3)]
    assert http.get(SERVICE).status_code == 404
    assert "STATUS: failed" in helm("status", "reports")


def test_a_failing_test_fails_helm_test(helm, cluster):
    cluster.script(1, image="smoke:1")
    helm("install", "reports", CHART, "--create-namespace")
    assert "smoke" in helm("test", "reports", status=1)


def test_an_invalid_object_is_refused_with_its_field(helm):
    words = ("install", "reports", CHART, "--create-namespace", "--set=schedule=daily")
    assert "spec.schedule: Invalid value" in helm(*words, status=1)


def test_the_chart_that_helm_creates_installs(helm, tmp_path):
    helm("create", tmp_path / "web")
    everything = "--set=ingress.enabled=true,autoscaling.enabled=true"
    assert "STATUS: deployed" in helm(
        "install", "web", tmp_path / "web", everything, "--create-namespace"
    )
