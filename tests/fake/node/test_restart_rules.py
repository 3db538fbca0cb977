"""A container's own restartPolicy and restartPolicyRules."""

import pytest

from jobcore_fake import StuckError
from tests.fake.node.specs import container, exits, job, pod, pod_spec, status


def restarting(operator, *codes, name="main"):
    rule = {"action": "Restart", "exitCodes": {"operator": operator, "values": list(codes)}}
    return container(name, restartPolicy="Never", restartPolicyRules=[rule])


@pytest.mark.parametrize(
    ("main", "policy", "codes", "phase"),
    [
        (restarting("In", 42), "Never", [42, 42, 0], "Succeeded"),
        (restarting("In", 42), "OnFailure", [42, 1], "Failed"),
        (restarting("NotIn", 7), "Never", [1, 0, 7], "Failed"),
        (container(restartPolicy="OnFailure"), "Never", [1, 0], "Succeeded"),
        (container(restartPolicy="Never"), "Always", [1], "Failed"),
    ],
)
async def test_the_container_overrides_its_pod(node, main, policy, codes, phase):
    node.script(*codes, container="main")
    await node.submit(pod(main, restartPolicy=policy))
    await node.run_until_idle()
    assert ([code for _, _, code in exits(node)], status(node)["phase"]) == (codes, phase)
    assert "Kubernetes 1.35" in node.timeline.caveats[0]


async def test_an_init_container_fails_its_pod_once_no_rule_matches(node):
    node.script(42, 1, container="init")
    await node.submit(
        pod(initContainers=[restarting("In", 42, name="init")], restartPolicy="Always")
    )
    await node.run_until_idle()
    assert ([code for _, _, code in exits(node)], status(node)["phase"]) == ([42, 1], "Failed")


async def test_restarts_by_a_rule_do_not_count_against_the_job(jobcore_cluster):
    jobcore_cluster.script(42)
    with pytest.raises(StuckError, match="container main restarts in place"):
        await jobcore_cluster.run(job(template=pod_spec(restarting("In", 42)), backoffLimit=0))
    jobcore_cluster.script(0)
    assert (await jobcore_cluster.run_until_finished("job")).outcome == "Complete"
