"""Pods that are meant to keep running, as a Deployment's are."""

import pytest

from jobcore import PODS
from jobcore_fake import Exec, Unready
from tests.fake.node.digests import digest
from tests.fake.node.specs import container, exits, pod, shell, sidecar, status

READY = "Running +Initialized +Sandbox +Ready [main#0 running started ready]"
UNREADY = "Running +Initialized +Sandbox -Ready/ContainersNotReady [main#0 running started]"


def server(*containers, **fields):
    return pod(*containers, restartPolicy="Always", **fields)


@pytest.mark.parametrize("selectors", [{}, {"namespace": "default"}, {"attempt": 1}])
async def test_a_script_for_jobs_leaves_the_pod_running_and_ready(node, selectors):
    node.script(1, **selectors)
    await node.submit(server(initContainers=[container("migrate")]))
    await node.run_until_idle()
    assert digest(node.pods()[0]).endswith("[main#0 running started ready]")
    assert exits(node) == [(1, "migrate", 0)]
    assert status(node)["podIP"]


@pytest.mark.parametrize(
    "selectors", [{"workload": "db"}, {"image": "app:1"}, {"labels": {"team": "data"}}]
)
async def test_a_script_can_keep_a_workloads_pod_from_being_ready(node, selectors):
    owner = await node.submit({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "db"}})
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "db", "controller": True}
    manifest = server()
    manifest["metadata"]["ownerReferences"] = [reference | {"uid": owner["metadata"]["uid"]}]
    node.script(Unready(), **selectors)
    await node.submit(manifest)
    await node.run_until_idle()
    assert digest(node.pods()[0]) == UNREADY
    assert [event["reason"] for event in node.events()] == ["Unhealthy"]


async def test_the_pods_own_script_can_delay_its_readiness(node):
    manifest = server()
    manifest["metadata"]["annotations"] = {"fake.jobcore.dev/script": "unready: {lasts: 1m}"}
    await node.submit(manifest)
    await node.advance(59)
    assert digest(node.pods()[0]) == UNREADY
    await node.advance(1)
    assert digest(node.pods()[0]) == READY


async def test_an_unready_sidecar_does_not_hold_back_the_main_container(node):
    node.script(Unready(), container="proxy")
    await node.submit(pod(initContainers=[sidecar()]))
    await node.run_until_idle()
    assert status(node)["phase"] == "Succeeded"


async def test_a_readiness_gate_keeps_the_pod_unready_until_its_condition_holds(node):
    await node.submit(server(readinessGates=[{"conditionType": "example.com/routed"}]))
    assert "-Ready/ReadinessGatesNotReady" in digest(node.pods()[0])
    change = {"status": {"conditions": [{"type": "example.com/routed", "status": "True"}]}}
    node.api.patch(PODS, "default", "pod", change, patch_type="strategic", subresource="status")
    await node.run_until_idle()
    assert "+Ready" in digest(node.pods()[0])


async def test_a_real_command_that_keeps_running_holds_neither_the_clock_nor_a_slot(node):
    node.script(Exec(concurrency=1))
    await node.submit(server(shell("sleep 600"), name="a"))
    await node.submit(server(name="without-a-command"))
    await node.submit(pod(shell("true")))
    await node.run_until_idle()
    assert [each["status"]["phase"] for each in node.pods()] == ["Running", "Running", "Succeeded"]
    assert [code for _, _, code in exits(node)] == [0]
