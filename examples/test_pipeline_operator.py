"""The pipeline operator on the fake, on virtual time.

pytest examples/test_pipeline_operator.py
"""

import asyncio
from pathlib import Path

import pytest
from pipeline_operator import Pipeline, operator

from jobcore_fake import Run
from jobcore_fake.faults import Chaos, Faults

HERE = Path(__file__).parent
# The operator brings its own Job controller.
pytestmark = [pytest.mark.asyncio, pytest.mark.jobcore(controller=False)]


async def submit(cluster):
    await cluster.submit(Pipeline)
    await cluster.submit(HERE / "pipeline.yaml")


def steps_run(cluster):
    return [pod["metadata"]["labels"]["job-name"] for pod in cluster.pods()]


async def test_a_failed_step_ends_the_pipeline(jobcore_cluster):
    jobcore_cluster.script(Run(exit_code=1, duration=600), job="release-test")
    await submit(jobcore_cluster)
    async with operator(jobcore_cluster.backend):
        await jobcore_cluster.run_until_idle()

    assert jobcore_cluster.get(Pipeline, "release").status.phase == "Failed"
    assert steps_run(jobcore_cluster) == ["release-build", "release-test"]


@pytest.mark.parametrize("seed", range(3))
async def test_each_step_runs_once_through_crashes_and_timeouts(jobcore_cluster, seed):
    async def process(backend):
        async with operator(backend):
            await asyncio.Future()

    await submit(jobcore_cluster)
    faults = Faults(crash_after=0.1, late_write=0.1, lost_reply=0.1, watch_lag=0.2)
    async with Chaos(jobcore_cluster, faults, seed=seed) as chaos:
        chaos.start(process)
        await jobcore_cluster.run_until_idle()

    assert jobcore_cluster.get(Pipeline, "release").status.phase == "Succeeded"
    assert steps_run(jobcore_cluster) == ["release-build", "release-test", "release-publish"]
