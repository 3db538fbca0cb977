"""Unmodified Helm against the fake. `make test-tools` installs it and runs these."""

import os
import subprocess
from pathlib import Path

import pytest

from jobcore_fake import Run, Unready
from tests.fake.server.harness import connect
from tests.support.control_plane import LATEST, TOOLS, assets_of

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


def output_of(command, cluster, home, status):
    env = {"PATH": os.defpath, "HOME": home, "KUBECONFIG": cluster.kubeconfig}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=150)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


@pytest.fixture(params=["3.19", "4.2"])
def helm(request, cluster, tmp_path):
    def run(*words, status=0):
        command = [TOOLS / f"helm-{request.param}/bin/helm", "--namespace=shop", *words]
        return output_of(command, cluster, tmp_path, status)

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


@pytest.fixture
def kubectl(cluster, tmp_path):
    def run(words, status=0):
        command = [assets_of(LATEST) / "kubectl", "--namespace=shop", *words.split()]
        return output_of(command, cluster, tmp_path, status)

    return run


@pytest.fixture
def web(helm, tmp_path):
    """The chart that `helm create` makes."""
    helm("create", tmp_path / "web")
    return tmp_path / "web"


def images(cluster):
    return [pod["spec"]["containers"][0]["image"] for pod in cluster.pods()]


def test_the_created_chart_installs_and_upgrades_with_wait(helm, kubectl, cluster, web):
    cluster.script(Unready(lasts=60), workload="web")
    values = "--set=ingress.enabled=true,replicaCount=2,image.tag="
    helm("install", "web", web, values + "1", "--create-namespace", "--wait")
    assert kubectl("get deployment web -o jsonpath={.status.readyReplicas}") == "2"

    assert "REVISION: 2" in helm("upgrade", "web", web, values + "2", "--wait")
    assert "successfully rolled out" in kubectl("rollout status deployment/web")
    assert images(cluster) == ["nginx:2"] * 2

    helm("upgrade", "web", web, values + "3")
    progress = kubectl("rollout status deployment/web").splitlines()
    assert progress[0].startswith('Waiting for deployment "web" rollout to finish')
    assert progress[-1] == 'deployment "web" successfully rolled out'

    kubectl("rollout undo deployment/web")
    kubectl("rollout status deployment/web")
    assert images(cluster) == ["nginx:2"] * 2
    helm("uninstall", "web", "--wait")
    assert images(cluster) == []


def test_the_created_chart_installs_with_an_autoscaler(helm, cluster, web):
    helm("install", "web", web, "--set=autoscaling.enabled=true", "--create-namespace", "--wait")
    assert len(images(cluster)) == 1


def test_the_created_chart_is_refused_with_a_bad_pull_policy(helm, cluster, web):
    words = ("install", "web", web, "--set=image.pullPolicy=Sometimes", "--create-namespace")
    assert 'imagePullPolicy: Unsupported value: "Sometimes"' in helm(*words, "--wait", status=1)
    assert images(cluster) == []


def test_wait_fails_if_the_pods_never_become_ready(helm, cluster, web):
    cluster.script(Unready(), workload="web")
    helm("install", "web", web, "--create-namespace", "--wait", "--timeout=3s", status=1)
    assert "STATUS: failed" in helm("status", "web")
