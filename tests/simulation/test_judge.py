"""Runs that the judge once got wrong, each beside a like one that it must still condemn."""

import pytest

from jobcore import JOBS, PODS, CreatePod, Job, JobState, Pod, ReleasePod, sync_job
from jobcore_fake import FakeCluster
from tests.simulation.objects import LEDGER
from tests.simulation.oracle import Oracle
from tests.simulation.planted import orphans_are_kept
from tests.simulation.run import simulate
from tests.simulation.scenario import JobPlan, Scenario, pod_template
from tests.support.jobs import manifest


def test_a_deleted_neighbours_pod_may_be_released_late_but_must_be_released(monkeypatch):
    spec = {"template": pod_template(), "parallelism": 1, "completions": 1}
    plan = JobPlan("alpha", spec, meddling=((5, "delete_neighbour"),))
    scenario = Scenario(seed=0, jobs=(plan,), storm=10, neighbour=True)
    result = simulate(scenario)
    assert result.violation is None
    assert "controller: release neighbour" in str(result.timeline)

    orphans_are_kept(monkeypatch)
    assert simulate(scenario).violation.promise == "finalizers go"


@pytest.mark.parametrize(("squatted", "broken"), [(True, None), (False, "none missed")])
async def test_a_pod_under_a_name_that_a_stranger_had_need_not_count(squatted, broken):
    async with FakeCluster(controller=False, kubelet=False) as cluster:
        scenario = Scenario(seed=0, jobs=(JobPlan("job", {}),))
        oracle = Oracle(cluster, JOBS, scenario, lambda: False)
        oracle.reached["start"] = 1
        job = Job.from_json(cluster.api.create(JOBS, "default", manifest()))
        (create,) = (a for a in sync_job(JobState(job, [], 0)) if isinstance(a, CreatePod))
        if squatted:
            stranger = {"metadata": {"name": create.name}, **pod_template()}
            cluster.api.create(PODS, "default", stranger)
            cluster.api.delete(PODS, "default", create.name)
        pod = Pod.from_json(oracle.create(PODS, "default", create.manifest))
        used_up = {"annotations": {LEDGER: f'{{"v":1,"uid":"{job.uid}","used":"0"}}'}}
        job = Job.from_json(cluster.api.patch(JOBS, "default", "job", {"metadata": used_up}))
        oracle.on_sync(JobState(job, [pod], 0), [ReleasePod(pod)])
        released = {"finalizers": None, "annotations": {"jobcore.dev/tracked": None}}
        oracle.patch(PODS, "default", create.name, {"metadata": released})
    assert getattr(oracle.violation, "promise", oracle.violation) == broken
