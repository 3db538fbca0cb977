"""What `jobcore manifests` prints, applied to real servers."""

import json
from functools import partial

import pytest

from jobcore import BATCH_JOBS, EVENTS, JOBS, PODS, ApiError
from jobcore.model.keys import FINALIZER
from jobcore_fake import FOREVER, Run
from jobcore_k8s import KubernetesBackend
from jobcore_k8s.commands.shard import Shard
from tests.support.control_plane import OLDEST
from tests.support.deployment import HOME, eventually, install, job, jobcore, pods, result
from tests.support.kubelet import running_kubelet

pytestmark = pytest.mark.cluster


class Installation:
    """The printed objects, and a kubeconfig with no more rights than the printed account has."""

    def __init__(self, plane, resource, *words):
        self._plane = plane
        self._name = Shard(resource).lease_name
        self._secret = None
        plane.kubectl("create", "namespace", HOME)
        if resource == BATCH_JOBS:
            install(plane, "--crd")
        install(plane, f"--resource={resource}", *words)
        self.rotate_token()
        self.kubeconfig = plane.write_kubeconfig("account", {"tokenFile": "account.token"})
        path = "--output=jsonpath={.spec.template.spec.containers[0].args}"
        _, *self.flags = json.loads(self._kubectl("get", "deployment", self._name, path))

    def rotate_token(self):
        """A token dies with the Secret that it is bound to."""
        old = self._secret
        self._secret = f"{old or 'token'}x"
        self._kubectl("create", "secret", "generic", self._secret)
        bound = {"apiVersion": "v1", "kind": "Secret", "name": self._secret}
        path = f"/api/v1/namespaces/{HOME}/serviceaccounts/{self._name}/token"
        request = json.dumps({"spec": {"boundObjectRef": bound}})
        answer = self._kubectl("create", f"--raw={path}", "--filename=-", stdin=request)
        self.token = json.loads(answer)["status"]["token"]
        (self._plane.folder / "account.token").write_text(self.token)
        if old:
            self._kubectl("delete", "secret", old)

    def _kubectl(self, *words, **options):
        return self._plane.kubectl(f"--namespace={HOME}", *words, **options)


async def test_all_the_work_is_done_under_the_printed_rbac_and_a_rotating_token(
    empty_control_plane, start_replica
):
    plane = empty_control_plane
    installation = Installation(plane, JOBS, "--terminating-timeout=1s")
    stale = plane.write_kubeconfig("stale", {"token": installation.token})
    replica = start_replica(installation.kubeconfig, *installation.flags)
    await replica.logged("Managing")
    installation.rotate_token()

    async with (
        KubernetesBackend.connect(plane.kubeconfig) as backend,
        running_kubelet(backend, "default") as kubelet,
    ):
        kubelet.script(Run(duration=FOREVER))
        kubelet.script(Run(1, duration=1), index=0)
        await eventually(partial(is_rejected, stale))
        await adopt_and_disown(backend)
        for policy, kept in (("Delete", 1), ("Stop", 2)):
            name = policy.lower()
            spec = {"completionMode": "Indexed", "completions": 2, "parallelism": 2}
            annotations = {"jobcore.dev/on-failure": policy}
            manifest = job(name, annotations=annotations, backoffLimit=0, **spec)
            await backend.create(JOBS, "default", manifest)
            assert await result(backend, "default", name) == ("Failed", 0, 2)
            await eventually(partial(has_released_pods, backend, name, kept))
        await eventually(partial(has_events, backend, "SuccessfulDelete", "BackoffLimitExceeded"))
        await cancel_on_a_dead_node(backend, plane.kubeconfig)

    replica.process.terminate()
    assert await replica.exit_status() == 0
    assert "forbidden" not in replica.log
    holder = "--output=jsonpath={.spec.holderIdentity}"
    assert plane.kubectl("get", "lease", "jobcore", f"--namespace={HOME}", holder) == ""


async def adopt_and_disown(backend):
    labels = {"team": "a"}
    manifest = job("adopter", manualSelector=True, selector={"matchLabels": labels})
    template = manifest["spec"]["template"]
    template["metadata"] = {"labels": labels}
    await backend.create(
        PODS, "default", template | {"metadata": {"name": "stray", "labels": labels}}
    )
    await backend.create(JOBS, "default", manifest)

    async def is_ours(expected):
        metadata = (await backend.get(PODS, "default", "stray"))["metadata"]
        marks = ("ownerReferences" in metadata, FINALIZER in metadata.get("finalizers", ()))
        return marks == (expected, expected)

    await eventually(partial(is_ours, True))
    await backend.patch(PODS, "default", "stray", {"metadata": {"labels": {"team": None}}})
    await eventually(partial(is_ours, False))


async def cancel_on_a_dead_node(backend, kubeconfig):
    """No kubelet serves this namespace. So the pod is stopped, then lost, and the Job expires."""
    namespace = "kube-public"
    manifest = job("stranded", annotations={"jobcore.dev/ttl-after-failure": "1s"})
    manifest["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 1
    await backend.create(JOBS, namespace, manifest)
    await eventually(partial(pods, backend, namespace))
    asked = jobcore("cancel", "stranded", f"--namespace={namespace}", f"--kubeconfig={kubeconfig}")
    assert asked.returncode == 0

    async def is_gone():
        return not (await backend.list(JOBS, namespace))["items"]

    await eventually(is_gone)
    assert await pods(backend, namespace) == []
    await eventually(partial(has_events, backend, "PodLost", "Cancelled"))


async def is_rejected(kubeconfig):
    async with KubernetesBackend.connect(kubeconfig) as backend:
        try:
            await backend.list(PODS)
        except ApiError as error:
            return error.code == 401
    return False


async def has_released_pods(backend, name, count):
    found = await pods(backend, "default", name)
    return [pod["metadata"].get("finalizers") for pod in found] == [None] * count


async def has_no_batch_jobs(backend):
    return not (await backend.list(BATCH_JOBS))["items"]


async def has_events(backend, *reasons):
    return {each["reason"] for each in (await backend.list(EVENTS))["items"]} >= set(reasons)


async def until_it_may_own_pods(manifest, kubeconfig):
    """For up to 30 s, the server's admission does not know a new kind, and forbids its pods."""
    owner = {
        "apiVersion": manifest["apiVersion"],
        "kind": manifest["kind"],
        "name": "a",
        "uid": "1",
    }
    meta = {"name": "probe", "ownerReferences": [owner | {"blockOwnerDeletion": True}]}
    pod = manifest["spec"]["template"] | {"metadata": meta}
    async with KubernetesBackend.connect(kubeconfig) as backend:
        await eventually(partial(backend.dry_run, PODS, "default", pod))


async def test_a_batch_job_lets_nine_shards_finish_and_keeps_them(
    oldest_or_latest_control_plane, start_replica
):
    plane = oldest_or_latest_control_plane
    installation = Installation(plane, BATCH_JOBS)
    spec = {"completionMode": "Indexed", "completions": 9, "parallelism": 9, "backoffLimit": 0}
    manifest = job("shards", BATCH_JOBS, annotations={"jobcore.dev/on-failure": "Finish"}, **spec)
    replica = start_replica(installation.kubeconfig, *installation.flags)
    await until_it_may_own_pods(manifest, installation.kubeconfig)

    async with (
        KubernetesBackend.connect(plane.kubeconfig) as backend,
        running_kubelet(backend, "default") as kubelet,
    ):
        kubelet.script(Run(duration=3))
        kubelet.script(Run(1, duration=1), index=8)
        await backend.create(BATCH_JOBS, "default", manifest)
        assert await result(backend, "default", "shards", BATCH_JOBS) == ("Failed", 8, 1)
        await eventually(partial(has_released_pods, backend, "shards", 9))
        stored = await backend.get(BATCH_JOBS, "default", "shards")
        heading, row = map(str.split, plane.kubectl("get", "batchjobs").splitlines())

        expiry = {"spec": {"ttlSecondsAfterFinished": 0}}
        await backend.patch(BATCH_JOBS, "default", "shards", expiry)
        await eventually(partial(has_no_batch_jobs, backend))

    assert stored["spec"] == manifest["spec"]
    assert stored["status"]["completedIndexes"] == "0-7"
    assert "forbidden" not in replica.log
    assert heading == ["NAME", "STATUS", "COMPLETIONS", "ACTIVE", "SUCCEEDED", "FAILED", "AGE"]
    assert (row[:3], row[-3:-1]) == (["shards", "Failed", "9"], ["8", "1"])


def test_on_the_oldest_server_a_plain_run_points_to_batch_jobs(start_control_plane):
    plane = start_control_plane(OLDEST)
    done = jobcore("run", "--kubeconfig", Installation(plane, BATCH_JOBS).kubeconfig)
    (line,) = done.stderr.splitlines()
    assert "Kubernetes 1.20 drops a Job's spec.managedBy" in line
    assert "--resource batchjobs.jobcore.dev" in line
    assert done.returncode == 2
