"""Garbage collection, TTL, quotas, and the deletion of namespaces and CRDs."""

import pytest

from jobcore import CONFIG_MAPS, JOBS, NAMESPACES, PODS, ApiError
from jobcore.model.wire import format_time
from jobcore_fake.api import CLAIMS, CRDS, QUOTAS
from tests.fake.api.objects import (
    WIDGETS,
    container,
    job,
    owned_by,
    pod,
    widget,
    widget_definition,
)

HELD = ["x/hold"]


def names(api, resource):
    return [each["metadata"]["name"] for each in api.objects(resource)]


def release(api, resource, name, namespace="default"):
    api.patch(resource, namespace, name, {"metadata": {"finalizers": None}})


@pytest.fixture
def owner(api):
    return api.create(JOBS, "default", job())


def test_a_plain_delete_of_a_job_orphans_its_pods(api, owner):
    api.create(PODS, "default", pod(ownerReferences=owned_by(owner)))
    api.delete(JOBS, "default", "a")
    assert names(api, JOBS) == []
    assert "ownerReferences" not in api.get(PODS, "default", "a")["metadata"]


def test_other_owners_take_their_dependents_with_them(api):
    settings = api.create(CONFIG_MAPS, "default", {"metadata": {"name": "a"}})
    middle = api.create(JOBS, "default", job(metadata={"ownerReferences": owned_by(settings)}))
    api.create(PODS, "default", pod(ownerReferences=owned_by(middle)))
    api.delete(CONFIG_MAPS, "default", "a")
    assert names(api, JOBS) == names(api, PODS) == []


def test_background_deletion_does_not_wait(api, owner):
    api.create(PODS, "default", pod(ownerReferences=owned_by(owner), finalizers=HELD))
    api.delete(JOBS, "default", "a", {"propagationPolicy": "Background"})
    assert names(api, JOBS) == []
    assert "deletionTimestamp" in api.get(PODS, "default", "a")["metadata"]


def test_foreground_deletion_waits_for_blocking_dependents_at_any_depth(api, owner):
    middle = api.create(JOBS, "default", job("b", {"ownerReferences": owned_by(owner)}))
    api.create(PODS, "default", pod("blocking", ownerReferences=owned_by(middle), finalizers=HELD))
    loose = owned_by(owner, blocking=False)
    api.create(PODS, "default", pod("loose", ownerReferences=loose, finalizers=HELD))
    api.delete(JOBS, "default", "a", {"propagationPolicy": "Foreground"})
    assert names(api, JOBS) == ["a", "b"]
    release(api, PODS, "blocking")
    assert (names(api, JOBS), names(api, PODS)) == ([], ["loose"])


def test_a_dependent_stays_while_one_owner_does(api, owner):
    other = owned_by(api.create(JOBS, "default", job("b")))
    api.create(PODS, "default", pod(ownerReferences=owned_by(owner) + other))
    api.delete(JOBS, "default", "a", {"propagationPolicy": "Foreground"})
    assert names(api, JOBS) == ["b"]
    assert api.get(PODS, "default", "a")["metadata"]["ownerReferences"] == other


def test_a_late_dependent_is_collected_even_if_its_owners_name_is_in_use_again(api, owner):
    api.delete(JOBS, "default", "a")
    api.create(JOBS, "default", job())
    api.create(PODS, "default", pod(ownerReferences=owned_by(owner)))
    assert names(api, PODS) == []


def test_an_owner_of_a_kind_that_is_not_served_is_trusted(api, owner):
    api.create(PODS, "default", pod(ownerReferences=owned_by(owner | {"kind": "CronJob"})))
    assert names(api, PODS) == ["a"]


async def test_ttl_runs_from_the_finish_and_follows_edits(api, clock):
    created = api.create(JOBS, "default", job(ttlSecondsAfterFinished=10))
    api.create(PODS, "default", pod(ownerReferences=owned_by(created)))
    await clock.advance(100)
    now = format_time(clock.now())
    ended = [
        {"type": each, "status": "True", "lastTransitionTime": now}
        for each in ("FailureTarget", "Failed")
    ]
    status = {"conditions": ended, "startTime": now}
    api.update_status(JOBS, "default", "a", created | {"status": status})
    await clock.advance(5)
    api.patch(JOBS, "default", "a", {"spec": {"ttlSecondsAfterFinished": 20}})
    await clock.advance(14)
    assert names(api, JOBS) == ["a"]
    await clock.advance(1)
    assert names(api, JOBS) == names(api, PODS) == []


async def test_a_deleted_pod_with_no_node_is_marked_failed(api, clock):
    for name, spec in (("unscheduled", {}), ("bound", {"nodeName": "n"})):
        api.create(PODS, "default", pod(name, spec, finalizers=HELD))
        api.delete(PODS, "default", name)
    await clock.advance(20)
    assert [each["status"]["phase"] for each in api.objects(PODS)] == ["Failed", "Pending"]
    assert clock.idle


async def test_a_namespace_goes_once_it_is_empty(api, clock):
    api.create(NAMESPACES, None, {"metadata": {"name": "n"}})
    api.create(JOBS, "n", job())
    api.create(PODS, "n", pod(finalizers=HELD))
    api.create(JOBS, "default", job("outside"))
    api.delete(NAMESPACES, None, "n")
    await clock.advance(5)
    assert names(api, JOBS) == ["outside"]
    assert api.get(NAMESPACES, None, "n")["status"]["phase"] == "Terminating"
    release(api, PODS, "a", "n")
    assert "n" not in names(api, NAMESPACES)


async def test_a_definition_goes_after_its_objects(api):
    api.create(CRDS, None, widget_definition())
    owner = api.create(
        WIDGETS, "default", widget() | {"metadata": {"name": "a", "finalizers": HELD}}
    )
    api.create(PODS, "default", pod(ownerReferences=owned_by(owner)))
    watch = api.watch(WIDGETS)
    api.delete(CRDS, None, str(WIDGETS))
    with pytest.raises(ApiError, match="definition is terminating"):
        api.create(WIDGETS, "default", widget("b"))
    release(api, WIDGETS, "a")
    assert names(api, CRDS) == names(api, PODS) == []
    assert [event.type async for event in watch] == ["ADDED", "MODIFIED", "DELETED"]
    with pytest.raises(ApiError, match="could not find the requested resource"):
        api.list(WIDGETS)


def add_quota(api, hard, **spec):
    api.create(QUOTAS, "default", {"metadata": {"name": "q"}, "spec": {"hard": hard, **spec}})
    return lambda: api.get(QUOTAS, "default", "q")["status"]["used"]


def test_a_quota_counts_what_was_there_and_frees_up(api):
    first = api.create(PODS, "default", pod("a"))
    used = add_quota(api, {"pods": 1, "count/pods": 5})
    with pytest.raises(ApiError, match="exceeded quota: q, requested: pods=1, used: pods=1"):
        api.create(PODS, "default", pod("b"))
    api.create(PODS, "kube-system", pod("elsewhere"))
    api.update_status(PODS, "default", "a", first | {"status": {"phase": "Succeeded"}})
    api.create(PODS, "default", pod("b"))
    assert used() == {"count/pods": "2", "pods": "1"}
    api.patch(QUOTAS, "default", "q", {"spec": {"hard": {"pods": 2}}})
    api.create(PODS, "default", pod("c"))
    api.delete(QUOTAS, "default", "q")
    api.create(PODS, "default", pod("d"))


def test_a_pod_costs_its_busiest_moment(api):
    def needing(name, cpu, **fields):
        return container(name=name, resources={"requests": {"cpu": cpu}}, **fields)

    used = add_quota(api, {"cpu": 100})
    inits = [needing("sidecar", 1, restartPolicy="Always"), needing("init", 4)]
    api.create(
        PODS, "default", pod(spec={"initContainers": inits, "containers": [needing("a", 2)]})
    )
    assert used() == {"cpu": "5"}


def test_a_scoped_quota_counts_only_its_pods(api):
    used = add_quota(api, {"pods": 9}, scopes=["Terminating"])
    api.create(PODS, "default", pod("a"))
    api.create(PODS, "default", pod("b", {"activeDeadlineSeconds": 5}))
    assert used() == {"pods": "1"}


def test_a_claim_is_bound_at_once(api):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    api.create(CLAIMS, "default", {"metadata": {"name": "data"}, "spec": spec})
    status = api.get(CLAIMS, "default", "data")["status"]
    assert (status["phase"], status["capacity"]) == ("Bound", {"storage": "1Gi"})
