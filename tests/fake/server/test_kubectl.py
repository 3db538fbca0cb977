"""The real kubectl against the fake."""

import json
import subprocess

import pytest

from jobcore_fake import FOREVER, Run
from tests.fake.server.harness import FAILS_TWICE, LOGS, PIPELINE_CRD, job
from tests.support.control_plane import LATEST, assets_of

pytestmark = pytest.mark.cluster


class Kubectl:
    def __init__(self, kubeconfig, cache):
        self.command = [assets_of(LATEST) / "kubectl", f"--kubeconfig={kubeconfig}"]
        self.command.append(f"--cache-dir={cache}")

    def run(self, words, manifest=None):
        command, stdin = [*self.command, *words.split()], json.dumps(manifest)
        return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=25)

    def __call__(self, words, manifest=None):
        done = self.run(words, manifest)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def rows(self, words):
        return [line.split() for line in self(words).splitlines()]

    def refusal(self, words, manifest=None):
        done = self.run(words, manifest)
        assert done.returncode == 1
        return done.stderr


@pytest.fixture
def kubectl(server, tmp_path):
    return Kubectl(server.kubeconfig, tmp_path)


def test_a_job_from_apply_to_delete(cluster, kubectl):
    cluster.script(*FAILS_TWICE)
    assert kubectl("apply -f -", job(suspend=True)) == "job.batch/work created\n"
    assert kubectl("apply -f -", job(suspend=True)) == "job.batch/work unchanged\n"
    assert kubectl.rows("get jobs")[0] == ["NAME", "STATUS", "COMPLETIONS", "DURATION", "AGE"]
    watching = [*kubectl.command, "get", "jobs", "-w", "--no-headers", "--request-timeout=25s"]
    with subprocess.Popen(watching, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            assert watcher.stdout.readline().split()[:3] == ["work", "Suspended", "0/1"]
            kubectl('patch job work -p {"spec":{"suspend":false}}')
            kubectl("wait --for=condition=complete job/work --timeout=20s")
            assert any(line.split()[1:3] == ["Complete", "1/1"] for line in watcher.stdout)
        finally:
            watcher.kill()

    description = kubectl("describe job work")
    assert "1 Succeeded / 2 Failed" in description
    assert description.count("SuccessfulCreate") == 3
    assert sorted(row[2] for row in kubectl.rows("get pods")[1:]) == ["Completed", "Error", "Error"]
    assert sorted(kubectl("logs -l job-name=work").splitlines()) == LOGS
    assert kubectl.run("logs job/work").stdout.strip() in LOGS
    assert "Exit Code:    1" in kubectl("describe pods")
    assert "Job completed" in kubectl("events --for job/work")
    assert kubectl("delete job work").startswith('job.batch "work" deleted')
    assert kubectl("get all -o name") == "service/kubernetes\n"


def test_every_kind_of_change(kubectl):
    kubectl("apply -f -", job(suspend=True))
    assert "configured" in kubectl("apply -f -", job(suspend=True, backoffLimit=1))
    kubectl('patch job work --type=merge -p {"spec":{"parallelism":2}}')
    kubectl('patch job work --type=json -p [{"op":"add","path":"/metadata/labels/a","value":"b"}]')
    kubectl("label job work c=d")
    kubectl("label job work c=e --overwrite --dry-run=server")
    fields = "{.spec.backoffLimit}{.spec.parallelism}{.metadata.labels.a}{.metadata.labels.c}"
    assert kubectl(f"get job work -o jsonpath={fields}") == "12bd"
    assert "serverside-applied" in kubectl("apply --server-side -f -", job("other"))
    both = {"apiVersion": "v1", "kind": "List", "items": [job("a"), job("b")]}
    assert kubectl("apply -f -", both).count("created") == 2
    assert len(kubectl.rows("get jobs --chunk-size=1 --no-headers")) == 4
    assert kubectl("delete jobs --all --cascade=foreground").count("deleted") == 4


def test_looking_at_a_job_does_not_end_it(cluster, kubectl):
    cluster.script(Run(duration=25))
    kubectl("apply -f -", job())
    for words in ("get job work", "describe job work", "label job work a=b", "apply -f -"):
        kubectl(words, job())
    assert kubectl.rows("get job work")[1][1] == "Running"


def test_what_cannot_be_done_is_refused_with_the_reason(cluster, kubectl):
    cluster.script(Run(duration=FOREVER))
    assert 'unknown field "spec.backofLimit"' in kubectl.refusal("apply -f -", job(backofLimit=1))
    assert "spec.parallelism: Invalid value" in kubectl.refusal("apply -f -", job(parallelism=-1))
    assert "does not support serviceaccounts/token" in kubectl.refusal("create token default")
    kubectl("apply -f -", job())
    kubectl("wait --for=condition=Ready pod --all")
    assert "does not support pods/exec" in kubectl.refusal("exec job/work -- true")
    assert "does not support pods/portforward" in kubectl.refusal("port-forward job/work :80")
    assert "does not support impersonation" in kubectl.refusal("get jobs --as=nobody")


@pytest.mark.parametrize(
    "words",
    [
        "job work --image=busybox -- echo",
        "namespace work",
        "configmap work --from-literal=a= --from-literal=b=✓",
        "secret generic work --from-literal=a=b",
    ],
)
def test_create_stores_by_protobuf_what_it_would_by_json(kubectl, words):
    def comparable(text):
        obj = json.loads(text)
        obj["metadata"].pop("resourceVersion", None)
        del obj["metadata"]["creationTimestamp"]
        return json.loads(json.dumps(obj).replace(obj["metadata"]["uid"], "UID"))

    manifest = json.loads(
        kubectl(f"create -o json {words.replace('work', 'work --dry-run=client')}")
    )
    by_json = kubectl("create -o json --dry-run=server -f -", manifest)
    assert comparable(kubectl(f"create -o json {words}")) == comparable(by_json)


def test_what_surrounds_a_job(cluster, kubectl):
    kubectl("create cronjob nightly --image=busybox --schedule=@daily")
    kubectl("create job now --from=cronjob/nightly")
    assert cluster.run_until_finished("now").outcome == "Complete"
    kubectl("delete cronjob nightly")
    assert kubectl("get all -o name") == "service/kubernetes\n"
    assert kubectl.rows("get nodes")[1][1] == "Ready"
    assert kubectl("auth can-i create jobs") == "yes\n"
    assert "containers\t<[]Container>" in kubectl("explain job.spec.template.spec")


def test_a_new_crd_is_found_after_time_has_skipped(cluster, kubectl):
    cluster.advance(600)
    kubectl.run("get jobs")
    cluster.submit(PIPELINE_CRD)
    assert kubectl.run("get pipelines").stderr.startswith("No resources found")
