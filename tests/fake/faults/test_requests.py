"""Each fault does to a request or a watch what its name says."""

import asyncio

import pytest

from jobcore import JOBS, PODS, ApiError, BackendError, TransportError
from jobcore_fake import Run
from tests.support.jobs import manifest


def pod(name):
    return {"metadata": {"name": name}, "spec": manifest()["spec"]["template"]["spec"]}


def names(cluster):
    return [each["metadata"]["name"] for each in cluster.pods()]


@pytest.fixture
async def backend(cluster, chaos):
    backends = []

    async def main(backend):
        backends.append(backend)
        await asyncio.Event().wait()

    chaos.start(main)
    await cluster.advance(0)
    return backends[0]


@pytest.mark.parametrize(
    ("fault", "code"), [("throttled", 429), ("server_error", 500), ("quota", 403)]
)
async def test_a_refused_write_is_not_applied(cluster, chaos, backend, fault, code):
    chaos.once(fault)
    with pytest.raises(ApiError) as refusal:
        await backend.create(PODS, "default", pod("a"))
    await backend.create(PODS, "default", pod("b"))
    assert (refusal.value.code, names(cluster)) == (code, ["b"])


async def test_a_fault_waits_for_a_request_that_could_meet_it(chaos, backend):
    chaos.once("conflict")
    chaos.once("quota")
    await backend.create(JOBS, "default", manifest())
    with pytest.raises(ApiError) as refusal:
        await backend.patch(JOBS, "default", "job", {"spec": {"suspend": True}})
    assert refusal.value.reason == "Conflict"
    assert [str(each) for each in chaos.injected] == ["conflict: process-1 patch Job job"]


async def test_a_script_picks_its_request(cluster, chaos, backend):
    chaos.once("throttled", "create", PODS, skip=1)
    await backend.create(JOBS, "default", manifest())
    await backend.create(PODS, "default", pod("a"))
    await backend.patch(PODS, "default", "a", {"metadata": {"labels": {"a": "b"}}})
    with pytest.raises(ApiError):
        await backend.create(PODS, "default", pod("b"))
    assert names(cluster) == ["a"]


async def test_a_lost_reply_leaves_the_write_applied(cluster, chaos, backend):
    chaos.once("lost_reply")
    with pytest.raises(TransportError):
        await backend.create(PODS, "default", pod("a"))
    assert names(cluster) == ["a"]


async def test_a_late_write_lands_as_it_was_sent(cluster, chaos, backend):
    chaos.once("late_write", seconds=10)
    body = pod("a")
    with pytest.raises(ApiError) as timeout:
        await backend.create(PODS, "default", body)
    body["metadata"]["name"] = "changed"
    await cluster.advance(9)
    assert (timeout.value.may_have_applied, names(cluster)) == (True, [])
    await cluster.advance(1)
    assert names(cluster) == ["a"]


async def test_a_slow_write_is_applied_late_and_answered(cluster, chaos, backend):
    chaos.once("slow_write", seconds=7)
    reply = await cluster.run_until(backend.create(PODS, "default", pod("a")))
    assert reply["metadata"]["creationTimestamp"].endswith(":07Z")


async def test_a_slow_read_is_out_of_date_when_it_arrives(cluster, chaos, backend):
    chaos.once("slow_read", seconds=7)
    cluster.clock.call_later(1, lambda: cluster.api.create(PODS, "default", pod("a")))
    assert (await cluster.run_until(backend.list(PODS)))["items"] == []
    assert names(cluster) == ["a"]


async def test_a_failed_read(chaos, backend):
    chaos.once("failed_read")
    with pytest.raises(ApiError) as failure:
        await backend.list(PODS)
    assert failure.value.code == 503


async def test_an_outage_fails_every_request_while_it_lasts(cluster, chaos, backend):
    chaos.once("outage", seconds=10)
    with pytest.raises(TransportError):
        await backend.create(PODS, "default", pod("a"))
    await cluster.advance(9)
    with pytest.raises(TransportError):
        await backend.list(JOBS)
    await cluster.advance(1)
    assert (await backend.list(PODS))["items"] == []


async def test_logs_pass_through(cluster, backend):
    cluster.script(Run(logs="hello"))
    await backend.create(PODS, "default", pod("a"))
    await cluster.advance(2)
    assert [chunk async for chunk in backend.logs("default", "a", "main")] == [b"hello\n"]


async def first_event(backend, resource, version):
    """When the watch first gave something, and what."""
    try:
        async for event in backend.watch(resource, resource_version=str(version)):
            return backend.clock.monotonic(), event.type
    except BackendError as error:
        return backend.clock.monotonic(), getattr(error, "code", "broken")


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        ("watch_lag", (20, "ADDED")),
        ("watch_cut", (0, "broken")),
        ("watch_silent", (900, "broken")),
        ("watch_expired", (20, 410)),
    ],
)
async def test_a_fault_strikes_one_watch_and_spares_the_other(
    cluster, chaos, backend, fault, outcome
):
    version = cluster.api.resource_version
    chaos.once(fault, resource=PODS, seconds=20)
    cluster.api.create(JOBS, "default", manifest())
    cluster.api.create(PODS, "default", pod("a"))
    both = asyncio.gather(first_event(backend, JOBS, version), first_event(backend, PODS, version))
    assert await cluster.run_until(both) == [(0, "ADDED"), outcome]
    _, resumed = await first_event(backend, PODS, version)
    assert resumed == (410 if fault == "watch_expired" else "ADDED")
