"""jobcore_waiting_jobs, the gauge of Jobs by the reason of their Waiting condition."""

from contextlib import AsyncExitStack

import pytest
from prometheus_client import CollectorRegistry

from jobcore import JOBS, Controller, TransportError
from jobcore.metrics import PrometheusMetrics
from jobcore.runtime import Manager
from tests.support.jobs import manifest

BAD = {"backoff-base": "soon"}


@pytest.fixture
def registry():
    return CollectorRegistry()


def waiting(registry):
    (family,) = (each for each in registry.collect() if each.name == "jobcore_waiting_jobs")
    return {sample.labels["reason"]: sample.value for sample in family.samples if sample.value}


async def test_it_follows_a_job_from_one_reason_to_the_next_and_to_its_end(cluster, tap, registry):
    cluster.script(1, 0)
    async with Controller(tap, metrics=PrometheusMetrics(registry)):
        await cluster.submit(manifest(annotations=BAD))
        await cluster.advance(5)
        assert waiting(registry) == {"InvalidAnnotation": 1}
        corrected = {"jobcore.dev/backoff-base": "5m"}
        await cluster.patch("job", {"metadata": {"annotations": corrected}})
        await cluster.advance(60)
        assert waiting(registry) == {"Backoff": 1}
        await cluster.run_until_finished("job")
        assert waiting(registry) == {}


async def test_a_start_counts_stored_conditions_and_a_deletion_uncounts(cluster, tap, registry):
    async with Controller(tap):
        for name in "ab":
            await cluster.submit(manifest(name, annotations=BAD))
        await cluster.advance(5)
    async with Controller(tap, metrics=PrometheusMetrics(registry)):
        assert waiting(registry) == {"InvalidAnnotation": 2}
        cluster.api.delete(JOBS, "default", "a")
        await cluster.advance(5)
        assert waiting(registry) == {"InvalidAnnotation": 1}


async def test_a_lost_lease_empties_it_and_a_regained_lease_counts_afresh(cluster, tap, registry):
    def outage(*_):
        raise TransportError("down")

    async with Manager(tap, Controller(tap), lease=("default", "jobs"), registry=registry):
        for name in "abc":
            await cluster.submit(manifest(name, annotations=BAD))
        await cluster.advance(5)
        assert waiting(registry) == {"InvalidAnnotation": 3}
        tap.before = outage
        await cluster.advance(60)
        assert waiting(registry) == {}
        cluster.api.delete(JOBS, "default", "a")
        tap.before = None
        await cluster.advance(20)
        assert waiting(registry) == {"InvalidAnnotation": 2}


async def test_controllers_that_share_it_add_up(cluster, tap, registry):
    metrics = PrometheusMetrics(registry)
    async with AsyncExitStack() as first:
        await first.enter_async_context(Controller(tap, metrics=metrics))
        async with Controller(tap, managed_by="example.com/other", metrics=metrics):
            await cluster.submit(manifest("a", annotations=BAD))
            await cluster.submit(manifest("b", annotations=BAD, managedBy="example.com/other"))
            await cluster.advance(5)
            assert waiting(registry) == {"InvalidAnnotation": 2}
            await first.aclose()
            assert waiting(registry) == {"InvalidAnnotation": 1}


async def test_metrics_of_a_users_own_need_not_count_waiting_jobs(cluster, tap, registry, caplog):
    class Own:
        queue = PrometheusMetrics(registry).queue

        def synced(self, job, actions, seconds, ok): ...
        def job_changed(self, old, new): ...
        def pod_created(self, job, ok): ...

    cluster.script(1, 0)
    async with Controller(tap, metrics=Own()):
        assert (await cluster.run(manifest())).outcome == "Complete"
    assert not [record for record in caplog.records if record.exc_info]
