"""rerun_job makes a Job that the server accepts, and that does only what is left."""

import pytest

from jobcore import JOBS, ApiError, IndexSet, Policy
from jobcore.operations import OperationRefused, cancel_job, rerun_job
from jobcore_fake import FOREVER, Run
from tests.operations.support import (
    JOBCORE,
    KINDS,
    annotations,
    as_left_by_another_controller,
    failed_status,
    indexes_run,
    named,
    ours,
    shards,
)
from tests.waiting.support import PIPELINE, PIPELINES, Wrapped, job


async def rerun(cluster, name="work", **options):
    return await rerun_job(cluster.backend, name, **options)


async def run_failing(cluster, manifest, *indexes):
    for index in indexes:
        cluster.script(1, index=index, job=manifest["metadata"]["name"])
    return await cluster.run(manifest)


@pytest.mark.jobcore(kind=PIPELINE)
@pytest.mark.parametrize(("make", "kind"), KINDS)
async def test_only_the_failed_indexes_run_again(cluster, make, kind):
    await cluster.submit(PIPELINES)
    await run_failing(cluster, shards(6, make), 1, 4)
    again = await rerun(cluster, kind=kind)
    assert (again.name, str(again.skipped)) == ("work-rerun-1", "0,2,3,5")
    assert (await cluster.run_until_finished(again.name)).outcome == "Complete"
    assert indexes_run(cluster, again.name) == [1, 4]
    assert len(cluster.pods("work")) == 6


async def test_a_rerun_of_a_rerun(cluster):
    await run_failing(cluster, shards(4), 1, 2)
    cluster.script(1, index=2, job="work-rerun-1")
    await cluster.run_until_finished((await rerun(cluster)).name)
    second = await rerun(cluster, "work-rerun-1")
    await cluster.run_until_finished(second.name)
    assert (second.name, indexes_run(cluster, second.name)) == ("work-rerun-2", [2])
    whole = await rerun(cluster, second.name, all_indexes=True)
    await cluster.run_until_finished(whole.name)
    assert indexes_run(cluster, whole.name) == [0, 1, 2, 3]


async def test_a_job_that_was_cancelled_before_it_started(cluster):
    await cluster.submit(
        shards(3, suspend=True, annotations={"jobcore.dev/completed-indexes": "1"})
    )
    await cluster.run_until(cancel_job(cluster.backend, "work", wait=True))
    again = await rerun(cluster)
    assert (await cluster.run_until_finished(again.name)).outcome == "Complete"
    assert indexes_run(cluster, again.name) == [0, 2]


async def test_what_the_server_and_other_tools_added_is_left_out(cluster):
    own = {"jobcore.dev/backoff-base": "1s", "example.com/note": "kept"}
    added = {
        "kubectl.kubernetes.io/last-applied-configuration": "{}",
        "batch.kubernetes.io/cronjob-scheduled-timestamp": "2026-01-01T00:00:00Z",
        "meta.helm.sh/release-name": "app",
        "helm.sh/hook": "pre-install",
        "argocd.argoproj.io/tracking-id": "app:batch/Job:default/work",
    }
    owner = await cluster.submit(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "o"}}
    )
    manifest = ours(annotations=own | added)
    manifest["metadata"] |= {
        "labels": {"team": "a", "app.kubernetes.io/managed-by": "Helm"},
        "finalizers": ["example.com/hold"],
        "ownerReferences": [
            {"apiVersion": "v1", "kind": "ConfigMap", "name": "o", "uid": owner["metadata"]["uid"]}
        ],
    }
    manifest["spec"]["template"]["metadata"] = {"labels": {"app": "x"}}
    first = await cluster.run(manifest)
    copy = (await rerun(cluster, dry_run=True)).manifest
    assert list(copy) == ["apiVersion", "kind", "metadata", "spec"]
    meta = {"name": "work-rerun-1", "namespace": "default", "labels": {"team": "a"}}
    assert copy["metadata"] == meta | {"annotations": own}
    assert copy["spec"]["template"]["metadata"] == {"labels": {"app": "x"}}
    assert copy["spec"].keys() == first["spec"].keys() - {"selector"}
    assert cluster.api.count(JOBS) == 1
    assert (await cluster.run(copy)).outcome == "Complete"


async def test_a_manual_selector_is_kept_and_the_old_pods_are_not_counted(cluster):
    manifest = ours(
        manualSelector=True, selector={"matchLabels": {"job-name": "x"}}, backoffLimit=0
    )
    manifest["spec"]["template"]["metadata"] = {"labels": {"job-name": "x"}}
    cluster.script(1, job="work")
    await cluster.run(manifest)
    ended = await cluster.run_until_finished((await rerun(cluster)).name)
    assert (ended.outcome, ended["status"].get("failed")) == ("Complete", None)
    assert ended["spec"]["selector"] == manifest["spec"]["selector"]


async def test_asking_twice_does_not_do_the_work_twice_at_once(cluster):
    await cluster.run(ours())
    first = await rerun(cluster)
    with pytest.raises(OperationRefused, match="work-rerun-1 is still running"):
        await rerun(cluster)
    with pytest.raises(ApiError, match="already exists"):
        await rerun(cluster, new_name=first.name)
    assert (await rerun(cluster, new_name="beside")).name == "beside"
    await cluster.run_until_idle()
    assert (await rerun(cluster)).name == "work-rerun-2"


@pytest.mark.parametrize(
    ("manifest", "stem"), [(ours(), "a" * 48 + "." + "b" * 13), (shards(11), "a" * 59)]
)
async def test_long_names_stay_valid_and_distinct(cluster, manifest, stem):
    names = set()
    for last in "12":
        name = (await cluster.run(named(stem + last, manifest)))["metadata"]["name"]
        names.add((await rerun(cluster, name, all_indexes=True)).name)
    assert len(names) == 2
    with pytest.raises(ValueError, match="the name has 64 characters"):
        await rerun(cluster, name, all_indexes=True, new_name="x" * 64)


async def test_a_running_job_is_refused(cluster):
    cluster.script(Run(duration=FOREVER))
    await cluster.submit(ours())
    with pytest.raises(OperationRefused, match="Job work is still running"):
        await rerun(cluster)


@pytest.mark.parametrize("spec", [{}, {"successPolicy": {"rules": [{"succeededIndexes": "0"}]}}])
async def test_an_indexed_job_that_succeeded_has_nothing_left(cluster, spec):
    cluster.script(Run(duration=100), index=1)
    await cluster.run(shards(2, **spec))
    with pytest.raises(OperationRefused, match="nothing left to run"):
        await rerun(cluster)


@pytest.mark.jobcore(managed_by=JOBCORE)
async def test_the_built_in_controller_is_never_left_to_run_every_index(cluster):
    status = failed_status(completedIndexes="0,2")
    as_left_by_another_controller(cluster.api, shards(3, job), status)
    for manager in (None, "kubernetes.io/job-controller"):
        with pytest.raises(OperationRefused, match=r"built-in controller.* cannot skip"):
            await rerun(cluster, managed_by=manager)
    assert not annotations((await rerun(cluster, all_indexes=True, dry_run=True)).manifest)
    handed_over = await rerun(cluster, managed_by=JOBCORE)
    await cluster.run_until_finished(handed_over.name)
    assert indexes_run(cluster, handed_over.name) == [1]


async def test_a_server_that_drops_the_manager(cluster):
    class Old(Wrapped):
        async def create(self, resource, namespace, body):
            spec = {key: value for key, value in body["spec"].items() if key != "managedBy"}
            return await self.inner.create(resource, namespace, body | {"spec": spec})

    await run_failing(cluster, shards(2), 1)
    with pytest.raises(OperationRefused, match=r"no spec\.managedBy"):
        await rerun_job(Old(cluster.backend), "work")
    assert cluster.api.count(JOBS) == 1


@pytest.mark.jobcore(controller=False)
async def test_more_indexes_than_an_annotation_can_hold(cluster):
    status = failed_status(completedIndexes=str(IndexSet.of(range(0, 100_000, 2))))
    as_left_by_another_controller(cluster.api, shards(100_000), status)
    with pytest.raises(OperationRefused, match="Kubernetes allows 262,144"):
        await rerun(cluster)


async def test_a_suspended_job_is_not_said_to_be_running(cluster):
    await cluster.submit(ours(suspend=True))
    with pytest.raises(OperationRefused, match="is suspended, not finished"):
        await rerun(cluster)


@pytest.mark.parametrize("new_name", [None, "mine"])
async def test_a_second_rerun_skips_what_the_first_finished(cluster, new_name):
    await run_failing(cluster, shards(4), 1, 2)
    cluster.script(1, index=2, job=new_name or "work-rerun-1")
    first = await rerun(cluster, new_name=new_name)
    await cluster.run_until_finished(first.name)
    second = await rerun(cluster)
    await cluster.run_until_finished(second.name)
    assert indexes_run(cluster, second.name) == [2]
    for name in ("work", first.name):
        with pytest.raises(OperationRefused, match=f"Its rerun {second.name} succeeded"):
            await rerun(cluster, name)


async def test_a_whole_job_is_not_run_again_once_a_printed_rerun_has_succeeded(cluster):
    cluster.script(1, job="work")
    await cluster.run(ours(backoffLimit=0))
    await cluster.run((await rerun(cluster, dry_run=True)).manifest)
    with pytest.raises(OperationRefused, match="Its rerun work-rerun-1 succeeded"):
        await rerun(cluster)
    assert (await rerun(cluster, all_indexes=True)).name == "work-rerun-2"


async def test_a_rerun_that_its_ttl_has_removed_is_not_forgotten(cluster):
    await run_failing(cluster, shards(2, annotations={"jobcore.dev/ttl-after-success": "1m"}), 1)
    await rerun(cluster)
    await cluster.advance(600)
    with pytest.raises(OperationRefused, match="work-rerun-1, which has been deleted"):
        await rerun(cluster)
    assert str((await rerun(cluster, new_name="again")).skipped) == "0"


async def test_the_reruns_of_an_earlier_job_of_that_name_do_not_count(cluster):
    await run_failing(cluster, shards(2), 1)
    await cluster.run_until_finished((await rerun(cluster)).name)
    await cluster.delete("work")
    await run_failing(cluster, shards(2), 1)
    assert str((await rerun(cluster)).skipped) == "0"


@pytest.mark.jobcore(policy=Policy(oom_memory_factor=2, oom_memory_max="8Gi", keep_failed_pods=0))
@pytest.mark.parametrize("is_indexed", [True, False])
async def test_a_rerun_starts_with_the_memory_that_the_failed_work_had_reached(cluster, is_indexed):
    main = {"name": "main", "image": "x", "resources": {"limits": {"memory": "100Mi"}}}
    pod = {"containers": [main]}
    cluster.script(Run(memory="300Mi"))
    if is_indexed:  # Index 0 needs 200Mi, and gets it.
        cluster.script(Run(memory="150Mi"), index=0)
    await cluster.run(
        shards(2, pod=pod, backoffLimitPerIndex=1) if is_indexed else ours(pod=pod, backoffLimit=1)
    )
    again = await rerun(cluster)
    (container,) = again.manifest["spec"]["template"]["spec"]["containers"]
    assert container["resources"] == {"limits": {"memory": "400Mi"}}
    assert "failed" not in (await cluster.run_until_finished(again.name))["status"]


@pytest.mark.parametrize("is_queued", [True, False])
async def test_what_kueue_added_on_admission_is_left_out(cluster, is_queued):
    own = {"annotations": {"autoscaling.x-k8s.io/consume-provisioning-request": "r"}}
    manifest = ours(pod={"schedulingGates": [{"name": "example.com/gate"}]})
    template = manifest["spec"]["template"]
    template["metadata"] = own
    if is_queued:
        asked = {"kueue.x-k8s.io/podset-required-topology": "rack"}
        admitted = {"kueue.x-k8s.io/workload": "job-work-1", **own["annotations"], **asked}
        template["metadata"] = {
            "annotations": admitted,
            "labels": {"kueue.x-k8s.io/podset": "main"},
        }
        template["spec"]["schedulingGates"].append({"name": "kueue.x-k8s.io/topology"})
        own = {"annotations": asked}
    as_left_by_another_controller(cluster.api, manifest, failed_status())
    copy = (await rerun(cluster, dry_run=True)).manifest["spec"]["template"]
    assert (copy["metadata"], copy["spec"]["schedulingGates"]) == (
        own,
        [{"name": "example.com/gate"}],
    )


async def test_a_cancel_on_the_template_is_not_inherited(cluster):
    manifest = ours()
    manifest["spec"]["template"]["metadata"] = {"annotations": {"jobcore.dev/cancel": ""}}
    assert (await cluster.run(manifest)).reason == "Cancelled"
    assert (await cluster.run_until_finished((await rerun(cluster)).name)).outcome == "Complete"


async def test_a_rerun_of_a_rerun_skips_what_an_older_one_finished_meanwhile(cluster):
    await run_failing(cluster, shards(3), 1, 2)
    cluster.script(Run(duration=60), index=1, job="slow")
    cluster.script(1, index=2, job="slow")
    cluster.script(1, job="fast")
    await rerun(cluster, new_name="slow")
    await cluster.advance(5)
    await rerun(cluster, new_name="fast")
    await cluster.advance(600)
    assert str((await rerun(cluster, "fast")).skipped) == "0,1"


async def test_a_rerun_with_no_label_is_not_repeated(cluster):
    await run_failing(cluster, shards(2), 1)
    unlabelled = (await rerun(cluster, dry_run=True)).manifest
    del unlabelled["metadata"]["labels"]["jobcore.dev/rerun-of"]
    await cluster.run(unlabelled)
    with pytest.raises(OperationRefused, match="work-rerun-1 looks like a rerun of work"):
        await rerun(cluster)
    assert (await rerun(cluster, all_indexes=True)).name == "work-rerun-2"
