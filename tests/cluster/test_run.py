"""`jobcore run` and `jobcore cleanup`, as an operator uses them."""

import json
from functools import partial

import pytest

from jobcore import JOBS
from jobcore.model.keys import FINALIZER
from jobcore_fake import Run
from tests.support.deployment import job, jobcore, pods, result, status_when
from tests.support.kubelet import running_kubelet

pytestmark = pytest.mark.cluster


async def test_our_job_runs_to_its_end_and_no_other_is_touched(
    control_plane, k8s_backend, namespace, start_replica
):
    create = partial(k8s_backend.create, JOBS, namespace)
    others = [
        await create(job("built-in", managedBy=None)),
        await create(job("theirs", managedBy="example.com/other")),
    ]
    await create(job("ours", completions=4, parallelism=2))
    words = ["-n", namespace, "--no-leader-elect", "--backoff-base=0s", "--log-format=json"]
    replica = start_replica(control_plane.kubeconfig, *words, "--log-level=debug")

    async with running_kubelet(k8s_backend, namespace) as kubelet:
        kubelet.script(Run(1, duration=0), Run(0, duration=0))
        assert await result(k8s_backend, namespace, "ours") == ("Complete", 4, 1)

    assert len(await pods(k8s_backend, namespace)) == 5
    for other in others:
        assert await k8s_backend.get(JOBS, namespace, other["metadata"]["name"]) == other
    assert await replica.fetch("/healthz")
    assert await replica.fetch("/readyz")
    metrics = await replica.fetch("/metrics")
    assert "workqueue_adds_total" in metrics
    assert "job_controller_jobs_finished_total" in metrics
    replica.process.terminate()
    assert await replica.exit_status() == 0
    assert [json.loads(line)["message"] for line in replica.log.splitlines()][-1] == "Stopped"
    assert control_plane.token not in replica.log


async def test_two_shards_lead_side_by_side(control_plane, k8s_backend, namespace, start_replica):
    for shard in "abc":
        await k8s_backend.create(JOBS, namespace, job(shard, labels={"shard": shard}))
    for shard in "ab":
        start_replica(control_plane.kubeconfig, "-n", namespace, f"--selector=shard={shard}")

    async with running_kubelet(k8s_backend, namespace):
        for shard in "ab":
            assert await result(k8s_backend, namespace, shard) == ("Complete", 1, 0)
    assert not await pods(k8s_backend, namespace, "c")


async def test_cleanup_removes_our_finalizer_and_no_other(
    control_plane, k8s_backend, namespace, start_replica
):
    manifest = job("left-behind", parallelism=3)
    manifest["spec"]["template"]["metadata"] = {"finalizers": ["example.com/theirs"]}
    await k8s_backend.create(JOBS, namespace, manifest)
    replica = start_replica(control_plane.kubeconfig, "-n", namespace, "--no-leader-elect")
    await status_when(k8s_backend, namespace, "left-behind", lambda it: it.get("active") == 3)
    replica.process.terminate()
    await replica.exit_status()
    assert all(FINALIZER in p["metadata"]["finalizers"] for p in await pods(k8s_backend, namespace))

    # Other tests leave leases on this control plane, which --force does not wait out.
    words = ("cleanup", "--kubeconfig", control_plane.kubeconfig, "-n", namespace, "--force")
    names = [f"{namespace}/{pod['metadata']['name']}" for pod in await pods(k8s_backend, namespace)]
    listed = jobcore(*words, "-n", namespace, "--dry-run")
    assert listed.stdout.splitlines() == [*names, "Would release 3 pods."]

    done = jobcore(*words)

    assert (done.returncode, done.stdout, done.stderr) == (0, "Released 3 pods.\n", "")
    left = [pod["metadata"]["finalizers"] for pod in await pods(k8s_backend, namespace)]
    assert left == [["example.com/theirs"]] * 3


async def test_cleanup_refuses_while_a_lease_of_any_name_is_renewed(
    control_plane, k8s_backend, namespace, start_replica
):
    await k8s_backend.create(JOBS, namespace, job("running"))
    start_replica(control_plane.kubeconfig, "-n", namespace, "--lease-name=anything")
    await status_when(k8s_backend, namespace, "running", lambda it: it.get("active"))

    done = jobcore("cleanup", "--kubeconfig", control_plane.kubeconfig, "-n", namespace)

    assert (done.returncode, done.stdout) == (2, "")
    assert f"holds the lease {namespace}/anything" in done.stderr
    (pod,) = await pods(k8s_backend, namespace)
    assert pod["metadata"]["finalizers"] == [FINALIZER]


def test_cleanup_refuses_if_it_may_not_list_leases(control_plane):
    user = {"token": control_plane.token, "as": "nobody"}
    done = jobcore("cleanup", "--kubeconfig", control_plane.write_kubeconfig("nobody", user))
    (line,) = done.stderr.splitlines()
    assert "cannot tell whether a controller is running" in line
    assert 'cannot list resource "leases"' in line
    assert done.returncode == 2


@pytest.mark.parametrize(
    ("user", "words", "complaint"),
    [
        ({"token": "wrong"}, [], "the cluster rejected the credentials"),
        ({"as": "nobody"}, [], "get, list, watch, create, patch, delete pods in all namespaces"),
        ({}, ["--resource=batchjobs.jobcore.dev"], "jobcore manifests --crd"),
        ({}, ["--lease-namespace=nowhere"], 'namespace "nowhere" does not exist'),
        ({}, ["--selector=a in b"], "invalid --selector"),
    ],
)
def test_a_bad_set_up_gets_one_line(control_plane, user, words, complaint):
    kubeconfig = control_plane.write_kubeconfig("bad", {"token": control_plane.token} | user)
    done = jobcore("run", "--kubeconfig", kubeconfig, *words)
    (line,) = done.stderr.splitlines()
    assert complaint in line
    assert done.returncode == 2


def test_a_server_with_the_feature_gate_off_gets_one_line(start_control_plane):
    plane = start_control_plane(flags=["--feature-gates=JobManagedBy=false"])
    done = jobcore("run", "--kubeconfig", plane.kubeconfig)
    (line,) = done.stderr.splitlines()
    assert "turn its JobManagedBy feature gate on" in line
    assert not plane.kubectl("get", "jobs", "--all-namespaces", "--output=name")
