import asyncio
import contextlib
import json
import os
import subprocess
import sys

import pytest
import yaml

from jobcore import BATCH_JOBS, JOBS, ApiError, Controller, JobKind, Policy
from jobcore_fake import FOREVER, FakeCluster, Run, StuckError, SyncFakeCluster
from tests.fake.node.specs import indexed, job


async def test_a_job_retries_and_succeeds(cluster):
    cluster.script(Run(1, logs="no luck"), 1, Run(0, logs="done"))
    ended = await cluster.run(job())
    assert (ended.outcome, ended["status"]["failed"]) == ("Complete", 2)
    assert [cluster.logs(pod) for pod in cluster.pods(ended)] == ["no luck\n", "", "done\n"]
    assert [e["reason"] for e in cluster.events("job")] == [*["SuccessfulCreate"] * 3, "Completed"]
    assert cluster.clock.monotonic() == 33


async def test_a_job_without_managed_by_has_no_extra_condition(cluster):
    cluster.script(1)
    await cluster.submit(job())
    await cluster.advance(5)
    assert cluster.job("job")["status"].get("conditions", []) == []


@pytest.mark.parametrize("form", ["text", "path", "name"])
async def test_manifests_come_as_text_or_files(cluster, tmp_path, form):
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
    (path := tmp_path / "job.yaml").write_text(text := yaml.safe_dump_all([job(), settings]))
    ended = await cluster.run({"text": text, "path": path, "name": str(path)}[form], "new")
    assert (ended["metadata"]["namespace"], ended.outcome) == ("new", "Complete")


@pytest.mark.parametrize(
    ("manifest", "error", "complaint"),
    [
        (job(backofLimit=1), ApiError, "backofLimit"),
        (job(parallelism=-1), ApiError, "spec.parallelism"),
        ({**job(), "kind": "Jbo"}, ValueError, "serves no kind 'Jbo'"),
        ("", ValueError, "empty"),
        (7, TypeError, "a manifest is a dict"),
    ],
)
async def test_a_bad_manifest_is_refused(cluster, manifest, error, complaint):
    with pytest.raises(error, match=complaint):
        await cluster.submit(manifest)


async def test_names_need_a_namespace_only_when_ambiguous(cluster):
    await cluster.submit(job(), "a")
    assert cluster.job("job")["metadata"]["namespace"] == "a"
    await cluster.submit(job(), "b")
    with pytest.raises(ValueError, match="several namespaces"):
        cluster.job("job")
    assert len(cluster.pods("job", "b")) == 1
    with pytest.raises(ApiError, match="not found"):
        cluster.job("other")


async def test_what_a_test_holds_is_its_own(cluster):
    manifest = job()
    (await cluster.submit(manifest))["spec"].clear()
    manifest["spec"]["template"]["spec"].clear()
    cluster.job("job")["spec"].clear()
    cluster.pods()[0]["spec"].clear()
    assert (await cluster.run_until_finished("job")).outcome == "Complete"


@pytest.mark.parametrize("duration", [0, 5])
async def test_a_job_that_its_ttl_deletes_is_still_returned(cluster, duration):
    cluster.script(Run(duration=duration))
    await cluster.submit(job(ttlSecondsAfterFinished=0))
    assert (await cluster.run_until_finished("job")).outcome == "Complete"
    assert (await cluster.backend.list(JOBS))["items"] == []


async def test_patch_and_delete(cluster):
    cluster.script(Run(duration=FOREVER))
    await cluster.submit(job(suspend=True))
    await cluster.patch("job", {"spec": {"suspend": False}})
    assert len(cluster.pods()) == 1
    await cluster.delete("job")
    assert cluster.pods() == []


async def test_a_batch_job_runs(cluster):
    cluster.script(1, 0)
    ended = await cluster.run({**job(), "apiVersion": "jobcore.dev/v1", "kind": "BatchJob"})
    assert (ended.outcome, ended["status"]["failed"]) == ("Complete", 1)


@pytest.mark.parametrize("built_in", [True, False])
async def test_a_kind_that_keeps_its_job_elsewhere(built_in):
    kind = JobKind(BATCH_JOBS, spec=lambda obj: obj["spec"]["work"], status_field="job")

    def custom(name, **spec):
        types = {"apiVersion": "jobcore.dev/v1", "kind": "BatchJob"}
        return job(name) | types | {"spec": {"work": job(**spec)["spec"]}}

    async with (
        FakeCluster(kind=kind, controller=built_in) as cluster,
        contextlib.nullcontext() if built_in else Controller(cluster.backend, kind=kind),
    ):
        assert (await cluster.run(custom("a"))).outcome == "Complete"
        assert cluster.timeline.of("a")[-1].kind == "job-finished"
        with pytest.raises(StuckError, match="suspended"):
            await cluster.run(custom("b", suspend=True))
        with pytest.raises(StuckError, match="InvalidSpec"):
            await cluster.run(custom("c") | {"spec": {}})


async def test_an_idle_cluster_has_no_timer(cluster):
    await cluster.run(job())
    assert cluster.clock.next_timer(background=True) is None


@pytest.mark.jobcore(policy=Policy(backoff_base=100), managed_by="example.com/mine")
async def test_options_reach_the_controller(cluster):
    cluster.script(1, 0)
    await cluster.run(job(managedBy="example.com/mine"))
    assert cluster.clock.monotonic() == 102


@pytest.mark.jobcore(start=86400.5)
async def test_the_clock_can_start_at_another_time(cluster):
    assert (await cluster.run(job()))["status"]["completionTime"] == "1970-01-02T00:00:01Z"


@pytest.mark.jobcore(controller=False)
async def test_a_controller_of_ones_own(cluster):
    async with Controller(cluster.backend):
        assert (await cluster.run(job(managedBy="jobcore.dev/controller"))).outcome == "Complete"


async def test_run_until_takes_a_function_or_an_awaitable(cluster):
    async def later():
        await asyncio.sleep(0.01)
        await cluster.clock.sleep(100)
        return "woken"

    cluster.script(1)
    await cluster.submit(job())
    assert await cluster.run_until(lambda: cluster.job("job")["status"].get("failed")) == 1
    assert await cluster.run_until(later()) == "woken"


async def test_several_waits_at_once(cluster):
    cluster.script(lambda container: Run(duration=int(container.job[1:])))
    ended = await asyncio.gather(*(cluster.run(job(f"j{n}")) for n in (30, 10, 20)))
    assert [each.outcome for each in ended] == ["Complete"] * 3


async def test_a_cluster_leaves_no_task_and_then_says_that_it_is_closed():
    before = asyncio.all_tasks()
    async with FakeCluster() as cluster:
        cluster.script(lambda container: container.sleep(FOREVER))
        await cluster.submit(job())
    assert asyncio.all_tasks() == before
    with pytest.raises(RuntimeError, match="not running"):
        await cluster.advance(1)


async def test_an_unknown_option_is_named():
    with pytest.raises(TypeError, match="polcy"):
        async with FakeCluster(polcy=None):
            pass


def test_the_sync_cluster_has_every_method_of_the_async_one():
    missing = {name for name in dir(FakeCluster) if name[0] != "_"} - set(dir(SyncFakeCluster))
    assert missing == {"kubelet"}


def test_the_sync_cluster(jobcore_sync_cluster):
    cluster, seen = jobcore_sync_cluster, []
    cluster.script(lambda container: seen.append(len(cluster.pods())) or 1, Run(logs="done"))
    cluster.submit(job())
    cluster.run_until(lambda: len(cluster.pods()) == 2)
    assert cluster.run_until_finished("job").outcome == "Complete"
    assert cluster.logs(cluster.pods("job")[-1]) == "done\n"
    assert len(cluster.call(lambda: cluster.backend.list(JOBS))["items"]) == 1
    assert seen == [1]


def test_the_kubeconfig_lasts_as_long_as_the_cluster():
    with SyncFakeCluster() as cluster:
        path = cluster.kubeconfig
        assert yaml.safe_load(path.read_text())["clusters"][0]["cluster"]["server"]
        assert cluster.kubeconfig == path
    assert not path.exists()


def test_a_seed_gives_one_story_whatever_the_hash_seed():
    def story(seed, hash_seed):
        program = f"""
from jobcore_fake import Evicted, OutOfMemory, Run, SyncFakeCluster
with SyncFakeCluster(seed={seed}) as cluster:
    cluster.script(1, Evicted(3), 0, OutOfMemory(), Run(0, 50), 1, 1, 0, 1)
    print(cluster.run({indexed(6)!r}), cluster.pods(), cluster.events(), cluster.timeline)
"""
        env = {**os.environ, "PYTHONHASHSEED": hash_seed}
        return subprocess.check_output([sys.executable, "-c", program], env=env)

    assert story(1, "1") == story(1, "2") != story(2, "1")


def manifest_of(*objects):
    return "\n---\n".join(map(json.dumps, objects))


async def test_kinds_that_are_not_served_are_skipped_beside_a_job(cluster):
    service = {
        "apiVersion": "serving.knative.dev/v1",
        "kind": "Service",
        "metadata": {"name": "runner"},
    }
    assert (await cluster.run(manifest_of(service, job(), service))).outcome == "Complete"
    assert "skipped a Service" in str(cluster.timeline)
    with pytest.raises(ValueError, match="serves no kind 'Route'"):
        await cluster.submit(service | {"kind": "Route"})


@pytest.mark.parametrize("slip", [{"kind": "Jbo"}, {"apiVersion": "v1"}, {"kind": "Configmap"}])
async def test_a_slip_in_a_kind_is_not_skipped(cluster, slip):
    with pytest.raises(ValueError, match="serves no kind"):
        await cluster.submit(manifest_of(job() | slip, job()))


async def test_a_manifest_may_define_a_kind_and_use_it(cluster):
    version = {"name": "v1", "served": True, "storage": True}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "things.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"plural": "things", "kind": "Thing"},
            "versions": [version | {"schema": {"openAPIV3Schema": {"type": "object"}}}],
        },
    }
    thing = {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "one"}}
    assert (await cluster.submit(manifest_of(definition, thing)))["kind"] == "Thing"
