"""The printed admission policies and FlowSchema, on a server with the feature gate."""

import json
import ssl
from contextlib import closing
from http.client import HTTPSConnection

import pytest

from jobcore import JOBS, NAMESPACES, Resource
from jobcore.model.keys import DEFAULT_MANAGER
from jobcore_k8s import KubernetesBackend
from tests.support.deployment import ADMISSION_GATE, eventually, install, job

pytestmark = pytest.mark.cluster

LABEL = "jobcore.dev/manage-jobs"
LEVELS = Resource(
    "flowcontrol.apiserver.k8s.io", "v1", "prioritylevelconfigurations", "PriorityLevel", False
)


def manifest(name, managed_by=None, labels=None):
    """`kubectl replace` can resend this, which it cannot if the server made the selector."""
    body = job(name, labels=labels, manualSelector=True, selector={"matchLabels": {"job": name}})
    body["spec"]["template"]["metadata"] = {"labels": {"job": name}}
    body["spec"]["managedBy"] = managed_by
    return body


async def test_new_jobs_of_a_labelled_namespace_are_ours_and_no_others(start_control_plane):
    plane = start_control_plane(flags=ADMISSION_GATE)

    def manager(verb, body, namespace="team"):
        words = (*verb.split(), f"--namespace={namespace}", "--filename=-", "--validate=false")
        return plane.kubectl(*words, "--output=jsonpath={.spec.managedBy}", stdin=json.dumps(body))

    async with KubernetesBackend.connect(plane.kubeconfig) as backend:

        async def is_set(expected):
            stored = await backend.dry_run(JOBS, "team", manifest("probe"))
            return ("managedBy" in stored["spec"]) == expected

        team = {"metadata": {"name": "team", "labels": {LABEL: "true"}}}
        await backend.create(NAMESPACES, None, team)
        assert manager("create", manifest("older")) == ""
        install(plane, "--namespace=default", "--admission-policy")
        await eventually(lambda: is_set(True))

        assert manager("create", manifest("new")) == DEFAULT_MANAGER
        assert manager("replace", manifest("new")) == DEFAULT_MANAGER
        assert manager("replace", manifest("older")) == ""
        assert manager("create", manifest("elsewhere"), "default") == ""
        queued = manifest("queued", labels={"kueue.x-k8s.io/queue-name": "gpus"})
        assert manager("create", queued) == ""
        for other in ("example.com/other", "kubernetes.io/job-controller"):
            assert manager("create", manifest(other[:4], other)) == other
        with pytest.raises(RuntimeError, match=r"spec\.managedBy.*immutable"):
            manager("replace", manifest("exam"))

        await backend.patch(NAMESPACES, None, "team", {"metadata": {"labels": None}})
        await eventually(lambda: is_set(False))
        assert manager("replace", manifest("new")) == DEFAULT_MANAGER


async def test_the_policy_of_a_shard_takes_only_the_jobs_that_the_shard_runs(start_control_plane):
    plane = start_control_plane(flags=ADMISSION_GATE)
    ours = "example.com/it's-$(ours)"
    async with KubernetesBackend.connect(plane.kubeconfig) as backend:

        async def manager(namespace, **labels):
            stored = await backend.dry_run(JOBS, namespace, manifest("probe", labels=labels))
            return stored["spec"].get("managedBy")

        for name in ("watched", "other"):
            metadata = {"name": name, "labels": {LABEL: "true"}}
            await backend.create(NAMESPACES, None, {"metadata": metadata})
        shard = ("--watch-namespace=watched", "--selector=tier=ci,!slow", f"--managed-by={ours}")
        install(plane, "--namespace=default", "--admission-policy", *shard)

        assert await eventually(lambda: manager("watched", tier="ci")) == ours
        assert await manager("other", tier="ci") is None
        assert await manager("watched", tier="prod") is None
        assert await manager("watched", tier="ci", slow="yes") is None


async def test_the_lease_does_not_queue_with_our_pod_writes(control_plane, k8s_backend, namespace):
    install(control_plane, f"--namespace={namespace}")
    token = control_plane.kubectl("create", "token", "jobcore", f"--namespace={namespace}").strip()
    levels = (await k8s_backend.list(LEVELS))["items"]
    names = {each["metadata"]["uid"]: each["metadata"]["name"] for each in levels}
    tls = ssl.create_default_context(cafile=control_plane.authority)

    def level(method, path):
        """The server names it in a header, whatever it answers."""
        connection = HTTPSConnection(control_plane.url.removeprefix("https://"), context=tls)
        with closing(connection):
            connection.request(method, path, headers={"Authorization": f"Bearer {token}"})
            return names[connection.getresponse().headers["X-Kubernetes-PF-PriorityLevel-UID"]]

    leases = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"

    async def is_in_force():
        return level("PATCH", f"{leases}/jobcore") == "leader-election"

    await eventually(is_in_force)
    assert level("GET", f"{leases}/jobcore") == level("POST", leases) == "leader-election"
    assert level("POST", f"/api/v1/namespaces/{namespace}/pods") == "workload-low"
