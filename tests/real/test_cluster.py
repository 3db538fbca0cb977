"""Each test in the first part runs on the fake and on a real control plane, and must not care."""

import asyncio
import sys

import pytest

from jobcore import DEPLOYMENTS, PODS, ApiError, Resource
from jobcore.runtime import find_condition
from jobcore_fake import FOREVER, Evicted, Exec, ImageError, Run, StuckError, Unready

REAL = [pytest.mark.cluster, pytest.mark.jobcore(real=True)]
WIDGETS = Resource("example.com", "v1", "widgets", "Widget")
WIDGET_CRD = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
"""
POLICY = """
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: owned}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs]}
  validations: [{expression: "has(object.metadata.labels)", message: a Job needs labels}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: owned}
spec: {policyName: owned, validationActions: [Deny]}
"""

both = pytest.mark.parametrize("where", ["fake", pytest.param("real", marks=REAL)])


def template(container=None, **pod):
    return {"spec": {"containers": [{"name": "main", "image": "app", **(container or {})}], **pod}}


def job(name="work", container=None, pod=None, **spec):
    spec["template"] = template(container, restartPolicy="Never", **(pod or {}))
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def plain(kind, name, **metadata):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, **metadata}}


@both
async def test_each_job_is_run_by_the_controller_that_it_names(jobcore_cluster, where):
    cluster = jobcore_cluster
    cluster.script(Run(logs="done", duration=0.1))
    await cluster.submit(job("ours", managedBy="jobcore.dev/controller"), "team")
    plain_job = await cluster.run(job("plain", completions=2, parallelism=2))
    ours = await cluster.run_until_finished("ours")
    assert (plain_job.outcome, plain_job["status"]["succeeded"], ours.outcome) == (
        *("Complete", 2, "Complete"),
    )
    assert ["annotations" in each["metadata"] for each in (plain_job, ours)] == [False, True]
    name = cluster.pods(ours)[0]["metadata"]["name"]
    assert [chunk async for chunk in cluster.backend.logs("team", name, "main")] == [b"done\n"]
    assert [entry.kind for entry in cluster.timeline.of("ours")] == [
        *("job-created", "pod-created", "container-exited", "pod-finished", "job-finished")
    ]
    await cluster.delete("plain")
    await cluster.run_until_idle()
    assert cluster.pods(namespace="default") == []


@both
def test_a_real_command_and_an_eviction(jobcore_sync_cluster, where):
    cluster = jobcore_sync_cluster
    cluster.script(Exec(), job="command")
    cluster.script(Evicted(after=0.1), job="drained")
    cluster.submit(job("command", {"command": [sys.executable, "-c", "print(6 * 7)"]}))
    rule = {"action": "FailJob", "onPodConditions": [{"type": "DisruptionTarget"}]}
    assert cluster.run(job("drained", podFailurePolicy={"rules": [rule]})).reason == (
        "PodFailurePolicy"
    )
    assert cluster.logs(cluster.pods(cluster.run_until_finished("command"))[0]) == "42\n"


@both
async def test_a_pod_waits_for_its_secret_claim_and_node(jobcore_cluster, where):
    cluster = jobcore_cluster
    cluster.script(Run(duration=0))
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    pod = {"nodeSelector": {"pool": "gpu"}, "volumes": [volume]}
    await cluster.submit(job(container={"envFrom": [{"secretRef": {"name": "key"}}]}, pod=pod))
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    await cluster.submit(plain("PersistentVolumeClaim", "data") | {"spec": size})
    await cluster.set_node("gpu-1", labels={"pool": "gpu"})
    with pytest.raises(StuckError, match="create the Secret default/key"):
        await cluster.run_until_finished("work")
    await cluster.submit(plain("Secret", "key"))
    assert (await cluster.run_until_finished("work")).outcome == "Complete"
    (ran,) = cluster.pods()
    assert ran["spec"]["nodeName"] == "gpu-1"
    assert [
        each async for each in cluster.backend.logs("default", ran["metadata"]["name"], "main")
    ] == []


@both
@pytest.mark.jobcore(assume_exists=True, nodes=2)
async def test_a_rollout_and_a_dead_node(jobcore_cluster, where):
    cluster, labels = jobcore_cluster, {"app": "web"}
    cluster.script(Unready(lasts=1), workload="web")
    pods = template(serviceAccountName="absent") | {"metadata": {"labels": labels}}
    spec = {"replicas": 2, "selector": {"matchLabels": labels}, "template": pods}
    await cluster.submit(plain("Deployment", "web") | {"apiVersion": "apps/v1", "spec": spec})

    def readiness():
        statuses = (pod["status"].get("containerStatuses", ()) for pod in cluster.pods())
        return [container["ready"] for each in statuses for container in each]

    await cluster.run_until(lambda: readiness() == [False, False])
    await cluster.run_until(lambda: readiness() == [True, True])
    await cluster.kill_node("fake-node")
    (lost,) = [pod for pod in cluster.pods() if pod["spec"]["nodeName"] == "fake-node"]
    await cluster.delete(lost)
    await cluster.run_until(lambda: len(readiness()) == 3)
    assert [pod["spec"]["nodeName"] for pod in cluster.pods()].count("fake-node") == 1


@both
async def test_idle_waits_for_retries_after_a_quota_and_for_a_rollouts_deadline(
    jobcore_cluster, where
):
    cluster, labels = jobcore_cluster, {"app": "web"}
    cluster.script(Run(duration=FOREVER))
    cluster.script(Unready(), workload="web")
    quota = await cluster.submit(plain("ResourceQuota", "none") | {"spec": {"hard": {"pods": "0"}}})
    pods = template() | {"metadata": {"labels": labels}}
    spec = {"selector": {"matchLabels": labels}, "template": pods}
    await cluster.submit(plain("ReplicaSet", "set") | {"apiVersion": "apps/v1", "spec": spec})
    await cluster.submit(job())
    await cluster.advance(1)
    await cluster.delete(quota)
    await cluster.run_until_idle()
    assert len(cluster.pods()) == 2
    spec["progressDeadlineSeconds"], labels["app"] = 1, "other"
    await cluster.submit(plain("Deployment", "web") | {"apiVersion": "apps/v1", "spec": spec})
    await cluster.run_until_idle()
    assert find_condition(cluster.get(DEPLOYMENTS, "web"), "Progressing")["status"] == "False"


@both
async def test_the_children_of_a_new_kind_are_collected(jobcore_cluster, where):
    cluster = jobcore_cluster
    await cluster.submit(WIDGET_CRD)
    owner = await cluster.submit(plain("Widget", "w") | {"apiVersion": "example.com/v1"})
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    await cluster.submit(plain("Pod", "child", ownerReferences=[reference]) | template())
    await cluster.delete(owner)
    await cluster.run_until_idle(timeout=15)
    assert cluster.pods() == []


@both
async def test_a_timeout_explains_itself(jobcore_cluster, where):
    jobcore_cluster.script(ImageError(lasts=60))
    await jobcore_cluster.submit(job())
    with pytest.raises(TimeoutError, match=r"has not finished.*0\.5s has passed"):
        await jobcore_cluster.run_until_finished("work", timeout=0.5)


class TestOnlyOnARealControlPlane:
    pytestmark = REAL

    async def test_an_admission_policy_refuses_a_write(self, jobcore_cluster):
        jobcore_cluster.script(Run(duration=FOREVER))
        await jobcore_cluster.submit(
            job("held") | {"metadata": {"name": "held", "finalizers": ["a.b/c"]}}
        )
        await jobcore_cluster.submit(POLICY)
        with pytest.raises(ApiError, match="a Job needs labels"):
            await jobcore_cluster.submit(job())

    @pytest.mark.jobcore(controller=False)
    async def test_the_next_test_finds_nothing_and_can_do_without_a_controller(
        self, jobcore_cluster
    ):
        backend = jobcore_cluster.backend
        await jobcore_cluster.submit(job("held"))
        await asyncio.sleep(0.5)
        assert (await backend.list(PODS))["items"] == []
        with pytest.raises(ApiError):
            await backend.list(WIDGETS)
