"""An ordinary Job looks as it does under the built-in controller, and still has a ledger."""

from contextlib import aclosing

import pytest

from jobcore import JOBS, Controller, Policy
from jobcore.runtime import Informer
from jobcore_fake.cluster.hidden_ledgers import HiddenLedgers
from tests.fake.node.specs import job

LEDGER = "jobcore.dev/ledger"


def ledger_of(obj):
    return obj["metadata"].get("annotations", {}).get(LEDGER)


@pytest.mark.parametrize(
    ("spec", "shown"),
    [
        ({}, False),
        ({"managedBy": "kubernetes.io/job-controller"}, False),
        ({"managedBy": "jobcore.dev/controller"}, True),
    ],
)
async def test_who_sees_a_ledger(cluster, spec, shown):
    backend, watched = cluster.backend, []
    cluster.script(1, 0)
    async with Informer(backend, JOBS, on_change=lambda _, new: watched.append(new)):
        finished = await cluster.run(job(**spec))
    replies = [
        finished,
        watched[-1],
        await backend.get(JOBS, "default", "job"),
        *(await backend.list(JOBS))["items"],
        await backend.patch(JOBS, "default", "job", {"metadata": {"labels": {"a": "b"}}}),
    ]
    assert [bool(ledger_of(each)) for each in replies] == [shown] * 5
    assert any("annotations" in each["metadata"] for each in watched) == shown


@pytest.mark.jobcore(policy=Policy(keep_failed_pods=0))
async def test_delays_survive_deleted_pods_and_a_replaced_job(cluster):
    cluster.script(1)
    await cluster.submit(job(backoffLimit=3))
    await cluster.advance(15)
    assert cluster.pods() == []
    edited = cluster.job("job")
    edited["metadata"]["annotations"] = {"team": "data"}
    await cluster.backend.replace(JOBS, "default", "job", edited)
    finished = await cluster.run_until_finished("job")
    delays = [e.details["seconds"] for e in cluster.timeline if e.kind == "retry-delay"]
    assert (delays, finished["metadata"]["annotations"]) == ([10, 20, 40], {"team": "data"})


@pytest.mark.jobcore(controller=False)
async def test_a_controller_of_the_users_writes_the_annotation_as_on_a_cluster(cluster):
    async with Controller(cluster.backend, managed_by=None):
        assert ledger_of(await cluster.run(job()))


@pytest.mark.jobcore(controller=False)
async def test_each_version_of_a_job_keeps_its_own_ledger(cluster):
    backend, stored = HiddenLedgers(cluster.api), await cluster.submit(job())
    events = backend.watch(JOBS, resource_version=stored["metadata"]["resourceVersion"])
    for text in ("one", "two"):
        stored["metadata"]["annotations"] = {LEDGER: text}
        assert ledger_of(await backend.update_status(JOBS, "default", "job", stored)) == text
        stored = cluster.job("job")
    async with aclosing(events):
        assert [ledger_of((await anext(events)).object) for _ in range(2)] == ["one", "two"]
