"""A Job that cannot go on says why, in its Waiting condition."""

import pytest

from jobcore import EVENTS, PODS, ApiError, Controller
from jobcore.operations import describe_job
from jobcore.waiting import wait_for_job
from jobcore_fake import FOREVER, FakeCluster, Run
from tests.support.jobs import conditions, manifest, report
from tests.support.tap import Tap, failing

WAITING = "jobcore.dev/Waiting"


def waiting(cluster):
    found = cluster.job("job")["status"].get("conditions", ())
    return next((f"{c['reason']}: {c['message']}" for c in found if c["type"] == WAITING), "")


@pytest.mark.parametrize("code", [403, 422, 500])
@pytest.mark.parametrize(
    ("reason", "verb", "fate", "change"),
    [
        ("FailedRelease", "patch", Run(1, 5), {}),
        ("FailedDismiss", "patch", Run(0, 900), {"spec": {"suspend": True}}),
        ("FailedDelete", "delete", Run(0, 900), {"spec": {"activeDeadlineSeconds": 5}}),
        (
            "FailedStop",
            "patch",
            Run(0, 900),
            {"metadata": {"annotations": {"jobcore.dev/cancel": ""}}},
        ),
    ],
)
async def test_a_refused_change_to_a_pod(cluster, tap, code, reason, verb, fate, change):
    cluster.script(fate)
    tap.before = failing(verb, PODS, ApiError(code, "", "pods here are frozen"))
    async with Controller(tap):
        await cluster.submit(manifest(backoffLimit=0))
        await cluster.patch("job", change)
        await cluster.advance(300)
        assert waiting(cluster).startswith(f"{reason}: Cannot ")
        assert waiting(cluster).endswith("pods here are frozen")
        assert len(tap.times(verb, PODS)) < 20
        tap.before = None
        await cluster.advance(120)
        assert waiting(cluster) == ""


async def test_one_server_error_is_not_worth_a_condition(cluster, tap):
    cluster.script(1)
    tap.before = failing("patch", PODS, ApiError(500, "", "etcd hiccup"), times=1)
    seen = set()
    tap.after = lambda verb, _, reply: verb == "update_status" and seen.update(conditions(reply))
    async with Controller(tap):
        await cluster.run(manifest(backoffLimit=0))
    assert seen == {"FailureTarget", "Failed"}


async def test_a_refusal_in_new_words_each_time_is_retried_slowly(cluster, tap):
    def refuse(verb, resource, _):
        if (verb, resource) == ("patch", PODS):
            raise ApiError(403, "Forbidden", f"denied (request {len(tap.requests)})")

    cluster.script(1)
    tap.before = refuse
    async with Controller(tap):
        await cluster.submit(manifest(backoffLimit=0))
        await cluster.advance(300)
    assert len(tap.times("patch", PODS)) < 20


@pytest.fixture
async def nodeless():
    async with FakeCluster(controller=False, kubelet=False) as cluster:
        yield cluster


def kubelet_says(cluster, kind, reason):
    meta = cluster.pods()[0]["metadata"]
    about = {"kind": "Pod", **{key: meta[key] for key in ("namespace", "name", "uid")}}
    event = {"metadata": {"generateName": "e-"}, "involvedObject": about, "type": kind}
    cluster.api.create(EVENTS, "default", event | {"reason": reason, "message": "no secret keys"})


async def test_a_volume_that_does_not_mount(nodeless):
    async with Controller(nodeless.backend):
        await nodeless.submit(manifest(annotations={"pending-timeout": "10m"}))
        report(nodeless.api, nodeless.pods()[0], waiting="ContainerCreating")
        kubelet_says(nodeless, "Warning", "FailedScheduling")
        await nodeless.advance(100)
        assert waiting(nodeless) == ""
        kubelet_says(nodeless, "Warning", "FailedMount")
        await nodeless.advance(30)
        name = nodeless.pods()[0]["metadata"]["name"]
        assert waiting(nodeless) == f"FailedMount: Pod {name}: no secret keys"
        kubelet_says(nodeless, "Normal", "Pulling")
        await nodeless.advance(30)
        assert waiting(nodeless) == ""
        kubelet_says(nodeless, "Warning", "FailedCreatePodSandBox")
        await nodeless.advance(441)
    assert (
        "FailedCreatePodSandBox"
        in nodeless.pods()[0]["metadata"]["annotations"]["jobcore.dev/stop-reason"]
    )


async def test_status_and_wait_read_the_event_if_the_controller_may_not(nodeless):
    tap = Tap(nodeless.api)
    tap.before = failing("list", EVENTS, ApiError(403, "Forbidden", "events is forbidden"))
    async with Controller(tap):
        await nodeless.submit(manifest())
        kubelet_says(nodeless, "Warning", "FailedMount")
        await nodeless.advance(100)
    assert waiting(nodeless) == ""
    described = await describe_job(nodeless.backend, "job")
    waited = await nodeless.run_until(wait_for_job(nodeless.backend, "job", timeout=1))
    assert described.job.waiting_reason == waited.job.waiting_reason == "FailedMount"


async def test_no_event_is_read_for_pods_that_start(cluster, tap):
    cluster.script(Run(duration=FOREVER))
    async with Controller(tap):
        await cluster.submit(manifest())
        await cluster.advance(600)
    assert tap.times("list", EVENTS) == []
