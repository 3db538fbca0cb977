import pytest

from jobcore import PODS
from jobcore_fake import FOREVER, Evicted, ImageError, Run, Unschedulable
from tests.fake.node.specs import container, exits, pod, sidecar, state, status


async def test_a_pod_of_no_duration_is_never_running(node):
    phases = []
    node.api.subscribe(PODS, lambda _, __, ___, new: phases.append(new["status"]["phase"]))
    node.script(Run(duration=0))
    await node.submit(pod())
    assert phases == ["Pending", "Succeeded"]
    assert node.pods()[0]["spec"]["nodeName"] == "fake-node"


async def test_restarts_back_off_as_the_kubelet_does(node):
    node.script(*[Run(1, duration=0)] * 8, Run(0, duration=0))
    await node.submit(pod(restartPolicy="OnFailure"))
    await node.run_until_idle()
    delays = [e.details["seconds"] for e in node.timeline if e.kind == "container-restarted"]
    assert delays == [0, 10, 20, 40, 80, 160, 300, 300]
    assert status(node)["phase"] == "Succeeded"


async def test_a_long_run_resets_the_backoff(node):
    node.script(1, 1, Run(1, duration=601), 1, 0)
    await node.submit(pod(restartPolicy="OnFailure"))
    await node.run_until_idle()
    delays = [e.details["seconds"] for e in node.timeline if e.kind == "container-restarted"]
    assert delays == [0, 10, 0, 10]


async def test_restart_policy_always_restarts_a_success(node):
    node.script(0, container="main")
    await node.submit(pod(restartPolicy="Always"))
    await node.advance(5)
    assert status(node)["phase"] == "Running"
    assert state(node)["waiting"]["reason"] == "CrashLoopBackOff"


async def test_init_containers_run_in_turn_and_sidecars_stop_last_in_reverse(node):
    node.script(Run(duration=FOREVER, on_sigterm=0, shutdown=2), container="first")
    node.script(Run(duration=FOREVER, on_sigterm=7, shutdown=3), container="second")
    inits = [container("fetch"), sidecar("first"), container("migrate"), sidecar("second")]
    await node.submit(pod(initContainers=inits))
    await node.run_until_idle()
    assert exits(node) == [
        (1, "fetch", 0),
        (2, "migrate", 0),
        (3, "main", 0),
        (6, "second", 7),
        (8, "first", 0),
    ]
    assert status(node)["phase"] == "Succeeded"


async def test_a_pod_fails_only_once_all_its_containers_have_ended(node):
    node.script(1, container="a")
    node.script(Run(duration=10), container="b")
    await node.submit(pod(container("a"), container("b")))
    await node.advance(9)
    assert status(node)["phase"] == "Running"
    await node.advance(1)
    assert status(node)["phase"] == "Failed"


@pytest.mark.parametrize(
    ("answer", "end"),
    [
        ({}, (0, 143)),
        ({"on_sigterm": 0, "shutdown": 5}, (5, 0)),
        ({"on_sigterm": 0, "shutdown": 50}, (20, 137)),
        ({"on_sigterm": None}, (20, 137)),
    ],
)
async def test_deletion_sends_sigterm_then_sigkill(node, answer, end):
    node.script(Run(duration=FOREVER, **answer))
    await node.delete(await node.submit(pod(terminationGracePeriodSeconds=20)))
    await node.run_until_idle()
    assert exits(node) == [(end[0], "main", end[1])]
    assert node.pods() == []


async def test_a_second_delete_can_shorten_the_grace_period(node):
    node.script(Run(duration=FOREVER, on_sigterm=None))
    await node.delete(await node.submit(pod()))
    await node.backend.delete(PODS, "default", "pod", {"gracePeriodSeconds": 5})
    await node.run_until_idle()
    assert exits(node) == [(5, "main", 137)]


async def test_a_pod_that_is_removed_outright_does_not_disturb_its_namesake(node):
    node.script(Run(duration=FOREVER, on_sigterm=None), Run(duration=10))
    await node.submit(pod())
    await node.backend.delete(PODS, "default", "pod", {"gracePeriodSeconds": 0})
    await node.submit(pod())
    await node.run_until_idle()
    assert exits(node) == [(10, "main", 0)]


@pytest.mark.parametrize("step", [Run(duration=FOREVER, on_sigterm=0), 1, ImageError()])
async def test_a_deadline_set_on_a_live_pod_fails_it_and_keeps_it(node, step):
    node.script(step)
    created = await node.submit(pod(restartPolicy="OnFailure"))
    await node.advance(5)
    await node.patch(created, {"spec": {"activeDeadlineSeconds": 1}})
    assert (status(node)["phase"], status(node)["reason"]) == ("Failed", "DeadlineExceeded")
    assert "terminated" in state(node)
    assert node.clock.idle


async def test_a_deadline_does_nothing_to_an_unscheduled_pod(node):
    node.script(Unschedulable())
    await node.submit(pod(activeDeadlineSeconds=1))
    await node.advance(60)
    assert status(node)["phase"] == "Pending"


@pytest.mark.parametrize("obstacle", [Unschedulable(lasts=60), ImageError(lasts=60)])
@pytest.mark.parametrize(("then", "code"), [((), 0), ((3,), 3)])
async def test_an_obstacle_can_end(node, obstacle, then, code):
    node.script(obstacle, *then)
    await node.submit(pod())
    await node.run_until_idle()
    assert exits(node) == [(61, "main", code)]
    assert [event["type"] for event in node.events()] == ["Warning"]


async def test_a_gated_pod_starts_when_its_gate_is_removed(node):
    created = await node.submit(pod(schedulingGates=[{"name": "example.com/turn"}]))
    await node.advance(5)
    await node.patch(created, {"spec": {"schedulingGates": None}})
    await node.run_until_idle()
    assert exits(node) == [(6, "main", 0)]


@pytest.mark.parametrize(
    ("by", "reason", "left"),
    [
        ("api", "EvictionByEvictionAPI", []),
        ("scheduler", "PreemptionByScheduler", []),
        ("kubelet", "TerminationByKubelet", ["Evicted"]),
    ],
)
async def test_evictions(node, by, reason, left):
    node.script(Evicted(after=30, by=by))
    await node.submit(pod())
    await node.run_until_idle()
    disruptions = [e for e in node.timeline if e.kind == "pod-disrupted"]
    assert [(e.time, e.details["reason"]) for e in disruptions] == [(30, reason)]
    assert exits(node) == [(30, "main", 143)]
    assert [pod["status"]["reason"] for pod in node.pods()] == left


async def test_a_phase_written_by_someone_else_stands(node):
    await node.submit(pod())
    change = {"status": {"phase": "Failed"}}
    await node.backend.patch(PODS, "default", "pod", change, subresource="status")
    await node.run_until_idle()
    assert status(node)["phase"] == "Failed"
    assert node.clock.monotonic() == 0


async def test_a_pod_of_another_scheduler_runs_once_that_binds_it(node):
    await node.submit(pod(schedulerName="mine"))
    await node.advance(5)
    await node.set_node("elsewhere")
    node.api.bind("default", "pod", "elsewhere")
    await node.run_until_idle()
    assert exits(node) == [(6, "main", 0)]
    assert node.pods()[0]["spec"]["nodeName"] == "elsewhere"


async def test_a_half_written_status_is_put_right(node):
    await node.submit(pod())
    change = {"status": {"containerStatuses": [{}], "conditions": [{"type": "example.com/x"}]}}
    await node.backend.patch(PODS, "default", "pod", change, subresource="status")
    await node.run_until_idle()
    assert exits(node) == [(1, "main", 0)]
