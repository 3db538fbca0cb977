"""Defaults and refusals. Each expectation is what kube-apiserver 1.34.3 answered."""

from functools import partial

import pytest

from jobcore import ApiError
from jobcore_fake.api import ApiServer
from jobcore_fake.api.kinds.workloads import WORKLOAD_KINDS
from jobcore_fake.api.patches.merge import merge_patch
from jobcore_fake.time.clock import VirtualClock
from tests.fake.workloads.manifests import claim_template, cron_job, rolling, template, workload

RESOURCES = {kind.served.resource.kind: kind.served.resource for kind in WORKLOAD_KINDS}
APPS = ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")
BAD_PULL = {"containers": [{"name": "a", "image": "a", "imagePullPolicy": "Sometimes"}]}


@pytest.fixture
def api():
    return ApiServer(VirtualClock())


def create(api, kind, **spec):
    manifest = merge_patch(cron_job() if kind == "CronJob" else workload(kind), {"spec": spec})
    return api.create(RESOURCES[kind], "default", manifest)


def refused_fields(write):
    with pytest.raises(ApiError) as refusal:
        write()
    return sorted({cause["field"] for cause in refusal.value.details["causes"]})


@pytest.mark.parametrize(
    ("kind", "defaults", "status"),
    [
        ("ReplicaSet", {"replicas": 1}, {"replicas": 0}),
        (
            "Deployment",
            {"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600}
            | {"strategy": rolling(maxSurge="25%", maxUnavailable="25%")},
            {},
        ),
        (
            "StatefulSet",
            {"replicas": 1, "revisionHistoryLimit": 10, "podManagementPolicy": "OrderedReady"}
            | {"serviceName": "", "updateStrategy": rolling(partition=0)}
            | {
                "persistentVolumeClaimRetentionPolicy": {
                    "whenDeleted": "Retain",
                    "whenScaled": "Retain",
                }
            },
            {"replicas": 0, "availableReplicas": 0},
        ),
        (
            "DaemonSet",
            {"revisionHistoryLimit": 10, "updateStrategy": rolling(maxSurge=0, maxUnavailable=1)},
            {"currentNumberScheduled": 0, "desiredNumberScheduled": 0}
            | {"numberMisscheduled": 0, "numberReady": 0},
        ),
    ],
)
def test_the_defaults(api, kind, defaults, status):
    created = create(api, kind)
    given = {key: created["spec"][key] for key in ("selector", "template")}
    assert (created["spec"], created["status"]) == (given | defaults, status)
    assert given["template"]["spec"]["restartPolicy"] == "Always"


@pytest.mark.parametrize(
    ("kinds", "spec", "field"),
    [
        (APPS, {"selector": {"matchLabels": {"app": "other"}}}, "template.metadata.labels"),
        (APPS, {"selector": {"matchLabels": None}}, "selector"),
        (APPS, {"template": template(restartPolicy="Never")}, "template.spec.restartPolicy"),
        (
            APPS,
            {"template": template(activeDeadlineSeconds=5)},
            "template.spec.activeDeadlineSeconds",
        ),
        (APPS, {"template": {"spec": BAD_PULL}}, "template.spec.containers[0].imagePullPolicy"),
        (APPS, {"minReadySeconds": -1}, "minReadySeconds"),
        (APPS[1:], {"replicas": -1}, "replicas"),
        (["Deployment"], {"minReadySeconds": 700}, "progressDeadlineSeconds"),
        (["Deployment"], {"strategy": {"type": "OnDelete"}}, "strategy"),
        (["Deployment"], {"strategy": rolling() | {"type": "Recreate"}}, "strategy.rollingUpdate"),
        (["Deployment"], {"strategy": rolling(maxSurge="5")}, "strategy.rollingUpdate.maxSurge"),
        (
            ["Deployment"],
            {"strategy": rolling(maxSurge="0%", maxUnavailable=0)},
            "strategy.rollingUpdate.maxUnavailable",
        ),
        (
            ["DaemonSet"],
            {"updateStrategy": rolling(maxSurge=1)},
            "updateStrategy.rollingUpdate.maxSurge",
        ),
        (["StatefulSet"], {"podManagementPolicy": "Odd"}, "podManagementPolicy"),
        (["StatefulSet"], {"serviceName": "a.b"}, "serviceName"),
        (
            ["StatefulSet"],
            {
                "volumeClaimTemplates": [
                    merge_patch(claim_template(), {"spec": {"resources": None}})
                ]
            },
            "volumeClaimTemplates[0].spec.resources[storage]",
        ),
        (
            ["CronJob"],
            {"jobTemplate": {"spec": {"completionMode": "Indexed"}}},
            "jobTemplate.spec.completions",
        ),
    ],
)
def test_a_bad_field_is_refused(api, kinds, spec, field):
    for kind in kinds:
        assert refused_fields(partial(create, api, kind, **spec)) == [f"spec.{field}"]


@pytest.mark.parametrize("kind", APPS)
def test_the_selector_cannot_change(api, kind):
    create(api, kind)
    change = {"spec": {"selector": {"matchExpressions": [{"key": "app", "operator": "Exists"}]}}}
    fields = refused_fields(partial(api.patch, RESOURCES[kind], "default", "web", change))
    assert fields == ["spec" if kind == "StatefulSet" else "spec.selector"]


@pytest.mark.parametrize("kind", APPS[1:])
def test_a_status_cannot_have_more_ready_pods_than_pods(api, kind):
    create(api, kind)
    write = partial(api.patch, RESOURCES[kind], "default", "web", subresource="status")
    change = {"status": {"readyReplicas": 1}}
    assert refused_fields(partial(write, change)) == ["status.readyReplicas"]
