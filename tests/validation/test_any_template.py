"""No pod template crashes sync_job, though only the API server judges most of a template."""

from copy import deepcopy

import pytest

from jobcore import BATCH_JOB, Controller, CreatePod, Job, JobState, Pod, sync_job
from jobcore_fake import FakeCluster, OutOfMemory
from tests.support.jobs import manifest
from tests.validation.damage import places, replaced

MEMORY = {"requests": {"memory": "64Mi"}, "limits": {"memory": "128Mi"}}
PREFERENCE = {"weight": 1, "preference": {}}
TEMPLATE = {
    "metadata": {"labels": {"a": "b"}, "annotations": {"a": "b"}, "finalizers": ["a.io/b"]},
    "spec": {
        "restartPolicy": "Never",
        "resources": {"requests": {"memory": "512Mi"}, "limits": {"memory": "1Gi"}},
        "affinity": {
            "nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [PREFERENCE]}
        },
        "initContainers": [
            {"name": "side", "image": "a", "restartPolicy": "Always", "resources": MEMORY}
        ],
        "containers": [
            {"name": "main", "image": "a", "env": [{"name": "A"}], "resources": MEMORY},
        ],
    },
}
RULES = {"oom-memory-factor": "2", "oom-memory-max": "1Gi", "avoid-failed-nodes": "true"}
WRONG = (None, True, 0, -1, 0.5, 1e300, "", "a", "-1Gi", [], [None], [[]], {}, {"a": None})


def damaged_templates():
    for place in places(TEMPLATE):
        yield from (replaced(TEMPLATE, place, value) for value in WRONG)


async def job_after_a_kill(**spec):
    """The Job as it was before an out-of-memory kill was counted, and after, and the killed pod."""
    body = manifest(annotations=RULES, template=deepcopy(TEMPLATE), **spec)
    async with (
        FakeCluster(controller=False) as cluster,
        Controller(cluster.backend, kind=BATCH_JOB),
    ):
        cluster.script(OutOfMemory(after=2), container="main")
        await cluster.submit(body | {"apiVersion": "jobcore.dev/v1", "kind": "BatchJob"})
        await cluster.advance(1)
        before, (running,) = dict(cluster.job("job")), cluster.pods()
        await cluster.advance(5)
        (killed,) = cluster.pods()
        uncounted = killed | {"metadata": running["metadata"]}
        return [(before, uncounted), (dict(cluster.job("job")), killed)], cluster.clock.now()


@pytest.mark.parametrize("spec", [{}, {"completionMode": "Indexed", "completions": 1}])
async def test_a_damaged_template_holds_the_job_or_gives_a_pod(spec):
    moments, now = await job_after_a_kill(**spec)

    def new_pods(template, stored, pod):
        job = Job.from_json(replaced(stored, ("spec", "template"), template), kind=BATCH_JOB)
        actions = sync_job(JobState(job, pods=[Pod.from_json(pod)], now=now + 60))
        return job, [each.manifest for each in actions if isinstance(each, CreatePod)]

    _, (retry,) = new_pods(TEMPLATE, *moments[1])
    assert retry["spec"]["containers"][0]["resources"]["limits"] == {"memory": "256Mi"}
    assert "matchFields" in str(retry["spec"]["affinity"])
    for template in damaged_templates():
        new_pods(template, *moments[0])
        job, pods = new_pods(template, *moments[1])
        assert len(pods) == (0 if job.unreadable else 1), template
