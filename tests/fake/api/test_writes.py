"""The verbs and options that a Backend has no word for."""

from copy import deepcopy

import pytest

from jobcore import CONFIG_MAPS, JOBS, LEASES, PODS, ApiError
from jobcore_fake.api import CRDS, ApiServer, LogOptions
from jobcore_fake.backend import FakeBackend
from tests.fake.api.objects import WIDGETS, container, job, pod, widget, widget_definition


def refusal(request, *arguments, **options):
    with pytest.raises(ApiError) as caught:
        request(*arguments, **options)
    return f"{caught.value.code} {caught.value}"


def test_names_and_uids_follow_the_seed(clock):
    def identity(seed):
        created = ApiServer(clock, seed).create(PODS, "default", pod("", generateName="x" * 70))
        return created["metadata"]["name"], created["metadata"]["uid"]

    assert identity(1) == identity(1)
    assert set(identity(1)).isdisjoint(identity(2))
    assert len(identity(1)[0]) == 63


def test_a_dry_run_answers_and_stores_nothing(api):
    api.create(JOBS, "default", job("a"))
    version = api.resource_version
    assert api.create(JOBS, "default", job("b"), dry_run=True)["spec"]["backoffLimit"] == 6
    patch = {"spec": {"suspend": True}}
    assert api.patch(JOBS, "default", "a", patch, dry_run=True)["spec"]["suspend"]
    assert "deletionTimestamp" in api.delete(JOBS, "default", "a", {"dryRun": ["All"]})["metadata"]
    assert refusal(api.create, JOBS, "default", job("a"), dry_run=True).startswith("409")
    assert api.resource_version == version


def test_field_validation(api):
    warnings = []
    for name, level in (("a", "Ignore"), ("b", "Warn")):
        body = job(name, paralelism=2)
        created = api.create(JOBS, "default", body, field_validation=level, warnings=warnings)
        assert "paralelism" not in created["spec"]
    assert warnings == ['unknown field "spec.paralelism"']
    assert refusal(api.create, JOBS, "default", body, field_validation="Strict") == (
        '400 Job in version "v1" cannot be handled as a Job: '
        'strict decoding error: unknown field "spec.paralelism"'
    )
    assert (
        refusal(api.patch, JOBS, "default", "a", {"x": 1}, field_validation="Strict")[:3] == "422"
    )


@pytest.mark.parametrize(
    ("patch", "field"),
    [
        ({"metadata": {"lables": {}}}, "metadata.lables"),
        ({"spec": {"nodName": "a"}}, "spec.nodName"),
        ({"status": {"phaze": "a"}}, "status.phaze"),
    ],
)
def test_a_patch_is_decoded_wherever_it_changes_a_stored_pod(api, patch, field):
    api.create(PODS, "default", pod())
    stored = api.bind("default", "a", "node")  # Its condition has a null.
    assert api.patch(PODS, "default", "a", {}, field_validation="Strict") == stored
    assert field in refusal(api.patch, PODS, "default", "a", patch, field_validation="Strict")


def test_a_trusted_callers_pod_spec_is_still_decoded(api):
    assert "typo" not in api.create(PODS, "default", pod(spec={"typo": 1}))["spec"]
    assert "hostIPC" in refusal(api.create, PODS, "default", pod("b", {"hostIPC": "yes"}))


def test_pods_of_one_template_share_it_but_not_their_hostname(api):
    one, two = (api.create(PODS, "default", pod(n, {"hostname": n}))["spec"] for n in "ab")
    assert one["containers"] is two["containers"]
    assert (one["hostname"], two["hostname"]) == ("a", "b")
    assert "spec.hostname" in refusal(api.create, PODS, "default", pod("c", {"hostname": "C"}))


def test_update(api):
    named = {"metadata": {"name": "a"}}
    assert refusal(api.update, CONFIG_MAPS, "default", "a", named).startswith("404")
    api.create(CONFIG_MAPS, "default", named)
    assert api.update(CONFIG_MAPS, "default", "a", named | {"data": {"x": ""}})["data"] == {"x": ""}
    assert refusal(api.update, CONFIG_MAPS, "default", "b", named).startswith("400")
    other = {"metadata": {"name": "a", "uid": "other"}}
    assert refusal(api.update, CONFIG_MAPS, "default", "a", other).startswith("409")
    api.update(LEASES, "default", "a", named)
    assert "must be specified for an update" in refusal(api.update, LEASES, "default", "a", named)


def test_apply_removes_only_what_its_manager_stops_saying(api):
    def apply(body):
        return api.apply(JOBS, "default", "a", kind | body, manager="me")

    kind = {"apiVersion": "batch/v1", "kind": "Job"}
    first = job(metadata={"labels": {"mine": "1"}, "finalizers": ["x/mine"]}, backoffLimit=1)
    created, is_new = apply(first)
    assert is_new
    assert apply(first) == (created, False)
    theirs = {"labels": {"theirs": "1"}, "finalizers": ["x/theirs"]}
    api.patch(JOBS, "default", "a", {"metadata": theirs}, patch_type="strategic")
    changed, _ = apply(job(parallelism=2))
    assert theirs.items() <= changed["metadata"].items()
    assert (changed["spec"]["backoffLimit"], changed["spec"]["parallelism"]) == (6, 2)
    assert ".spec.typo: field not declared in schema" in refusal(apply, job(typo=1))


def test_apply_merges_lists_by_their_key(api):
    def owners(*uids):
        references = [{"apiVersion": "v1", "kind": "X", "name": uid, "uid": uid} for uid in uids]
        return {"apiVersion": "v1", "kind": "Pod"} | pod(ownerReferences=references)

    api.apply(PODS, "default", "a", owners("a", "b"), manager="me")
    api.patch(PODS, "default", "a", {"metadata": owners("c")["metadata"]}, patch_type="strategic")
    applied, _ = api.apply(PODS, "default", "a", owners("b"), manager="me")
    assert [each["uid"] for each in applied["metadata"]["ownerReferences"]] == ["c", "b"]


def test_delete_collection_selects(api):
    for name in "ab":
        api.create(PODS, "default", pod(name, labels={"x": name}))
    assert len(api.delete_collection(PODS, "default", label_selector="x=a")["items"]) == 1
    assert [each["metadata"]["name"] for each in api.objects(PODS)] == ["b"]


def test_a_pod_is_bound_once(api):
    api.create(PODS, "default", pod())
    bound = api.bind("default", "a", "n")
    assert bound["spec"]["nodeName"] == "n"
    assert bound["status"]["conditions"][0]["type"] == "PodScheduled"
    assert "already assigned" in refusal(api.bind, "default", "a", "m")


def test_eviction_marks_the_pod_and_then_deletes_it(api):
    api.create(PODS, "default", pod(spec={"nodeName": "n"}))
    seen = []
    api.subscribe(PODS, lambda *change: seen.append(change[3]))
    assert refusal(api.evict, "default", "a", {"preconditions": {"uid": "x"}}).startswith("409")
    api.evict("default", "a")
    assert [each["metadata"].get("deletionGracePeriodSeconds") for each in seen] == [None, 30]
    assert seen[0]["status"]["conditions"][0]["reason"] == "EvictionByEvictionAPI"


async def test_a_shorter_grace_period_counts_from_the_first_delete(api, clock):
    def deadline(grace):
        meta = api.delete(PODS, "default", "a", {"gracePeriodSeconds": grace})["metadata"]
        return meta["deletionTimestamp"][-6:-1], meta["deletionGracePeriodSeconds"]

    api.create(PODS, "default", pod(spec={"nodeName": "n"}, finalizers=["x/a"]))
    assert deadline(None) == ("00:30", 30)
    await clock.advance(10)
    assert [deadline(20), deadline(5), deadline(0)] == [("00:20", 20), ("00:10", 1), ("00:10", 0)]


def test_a_later_delete_can_change_the_policy(clock):
    api = ApiServer(clock)  # With no garbage collector, the first delete waits.
    api.create(JOBS, "default", job())
    assert api.delete(JOBS, "default", "a")["metadata"]["finalizers"] == ["orphan"]
    assert api.delete(JOBS, "default", "a", {"orphanDependents": False})["status"] == "Success"


def test_success_criteria_cannot_be_met_after_completion(api):
    """Only a Job that an older server stored can be Complete without them."""
    complete, met = (
        {"type": each, "status": "True"} for each in ("Complete", "SuccessCriteriaMet")
    )
    old = api.create(JOBS, "default", job()) | {"status": {"conditions": [complete]}}
    new = api.overwrite(JOBS, old) | {"status": {"conditions": [complete, met]}}
    assert "already has Complete" in refusal(api.update_status, JOBS, "default", "a", new)


def test_every_version_of_a_custom_resource_shows_the_same_objects(api):
    [version] = widget_definition()["spec"]["versions"]
    versions = [version, version | {"name": "v2", "storage": False}]
    api.create(CRDS, None, widget_definition(versions=versions))
    created = api.create(WIDGETS, "default", widget())
    second = api.find(WIDGETS.group, "v2", WIDGETS.plural).resource
    assert api.list(second)["items"] == [created | {"apiVersion": second.api_version}]


async def test_logs_come_from_the_source(api):
    async def source(found, name, options):
        yield f"{found['metadata']['name']} {name} {options.previous}".encode()

    api.log_source = source
    api.create(PODS, "default", pod(spec={"nodeName": "n"}))
    api.create(PODS, "default", pod("b", {"containers": [container(), container(name="x")]}))
    chunks = FakeBackend(api).logs("default", "a", "", previous=True)
    assert [chunk async for chunk in chunks] == [b"a main True"]
    assert "choose one of: [main x]" in refusal(api.logs, "default", "b", "", LogOptions())


async def test_a_body_that_is_not_json_is_refused(api):
    with pytest.raises(ApiError, match="cannot be sent as JSON"):
        await FakeBackend(api).create(PODS, "default", pod(labels={1, 2}))


async def test_no_write_changes_an_earlier_object(api):
    backend, kept = FakeBackend(api, copy=False), []

    def keep(obj):
        kept.append((obj, deepcopy(obj)))
        return obj

    api.subscribe(None, lambda *change: keep(change[3]))
    created = await backend.create(JOBS, "default", keep(job()))
    await backend.update_status(JOBS, "default", "a", keep(created | {"status": {"active": 1}}))
    await backend.patch(JOBS, "default", "a", keep({"spec": {"parallelism": 2}}))
    await backend.delete(JOBS, "default", "a")
    assert len(kept) == 8
    assert all(obj == copy for obj, copy in kept)


@pytest.mark.parametrize(
    ("name", "metadata"),
    [
        ("a" * 63, {}),
        ("a.b", {}),
        ("two", {"labels": {"a b": "c"}}),
        ("two", {"annotations": {"a b": "c"}}),
    ],
)
def test_a_valid_job_does_not_vouch_for_its_invalid_twin(api, name, metadata):
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "app"}]}
    spec = {"completionMode": "Indexed", "completions": 2, "template": {"spec": pod}}
    api.create(JOBS, "default", {"metadata": {"name": "one"}, "spec": spec})
    for _ in range(2):
        with pytest.raises(ApiError, match="is invalid"):
            api.create(JOBS, "default", {"metadata": {"name": name, **metadata}, "spec": spec})
