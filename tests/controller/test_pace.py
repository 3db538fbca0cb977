"""How many writes a Job costs, and how many are in flight."""

import asyncio

import pytest

from jobcore import JOBS, PODS, ApiError, Controller
from jobcore_fake import FOREVER, Run
from tests.support.jobs import manifest
from tests.support.tap import failing


def slow_link(cluster, tap, seconds):
    """Returns the number of pod creates in flight at the start of each."""
    in_flight, seen = [0], []

    async def before(verb, resource, _):
        if (verb, resource) == ("create", PODS):
            in_flight[0] += 1
            seen.append(in_flight[0])
            await cluster.clock.sleep(seconds)
            in_flight[0] -= 1

    tap.before = before
    return seen


async def test_a_wide_job_gathers_progress_but_replaces_pods_at_once(cluster, tap, births):
    durations = iter(range(1, 1000))
    cluster.script(lambda _: Run(duration=1 + next(durations) / 50 % 2))
    async with Controller(tap):
        job = await cluster.run(manifest(completions=200, parallelism=50))
    writes = tap.times("update_status", JOBS)
    assert job["status"]["succeeded"] == len(births) == 200
    assert len(writes) <= 5 + writes[-1] / 0.4
    assert births[50:55] == pytest.approx([1.02, 1.04, 1.06, 1.08, 1.1], abs=0.011)


async def test_a_failure_is_not_gathered(cluster, tap):
    durations = iter(range(1, 1000))
    cluster.script(lambda c: Run(int(c.index == 30), duration=1 + next(durations) / 50))
    async with Controller(tap):
        await cluster.submit(manifest(completionMode="Indexed", completions=50, parallelism=50))
        await cluster.run_until(
            lambda: any(p["status"]["phase"] == "Failed" for p in cluster.pods())
        )
        await cluster.advance(0.03)
        assert cluster.job("job")["status"]["failed"] == 1


@pytest.mark.parametrize(("delay", "most"), [(0.001, 16), (0.02, 40), (1, 96)])
async def test_the_window_follows_the_links_delay(cluster, tap, delay, most):
    cluster.script(Run(duration=FOREVER))
    in_flight = slow_link(cluster, tap, delay)
    async with Controller(tap):
        await cluster.submit(manifest(completions=120, parallelism=120))
        await cluster.advance(10)
    assert (len(in_flight), max(in_flight)) == (120, pytest.approx(most, abs=1))


async def test_a_429_narrows_the_window_and_its_retry_after_is_heeded(cluster, tap):
    cluster.script(Run(duration=FOREVER))
    in_flight = slow_link(cluster, tap, 0.001)
    delay = tap.before

    async def throttle(verb, resource, body):
        await delay(verb, resource, body)
        if resource == PODS and len(in_flight) > 1 and cluster.clock.monotonic() < 1:
            raise ApiError(429, "TooManyRequests", "slow down", {"retryAfterSeconds": 5})

    tap.before = throttle
    async with Controller(tap):
        await cluster.submit(manifest(completions=60, parallelism=60))
        await cluster.advance(10)
    times = tap.times("create", PODS)
    later = [count for count, at in zip(in_flight, times, strict=True) if at > 1]
    assert (len(later), min(at for at in times if at > 1)) == (59, pytest.approx(5, abs=0.01))
    assert max(later) < 16


async def test_leaving_at_once_after_complete_leaves_no_finalizer(cluster, tap):
    tap.before = failing("patch", PODS, ApiError(503, "ServiceUnavailable", "later"))
    async with Controller(tap):
        await cluster.run(manifest())
        assert cluster.pods()[0]["metadata"]["finalizers"]
        tap.before = None
    await asyncio.sleep(0)
    assert "finalizers" not in cluster.pods()[0]["metadata"]


@pytest.mark.parametrize(("seconds_a_write", "all_shown"), [(0, True), (0.01, False)])
async def test_a_busy_server_is_spared_the_gauges_of_short_jobs(
    cluster, tap, seconds_a_write, all_shown
):
    shown = set()
    cluster.api.subscribe(
        JOBS,
        lambda *event: event[3]["status"].get("active") and shown.add(event[3]["metadata"]["name"]),
    )
    one_at_a_time = asyncio.Lock()

    async def serve(verb, *_):
        if verb == "create":
            async with one_at_a_time:
                await cluster.clock.sleep(seconds_a_write)

    cluster.script(Run(duration=0.001))
    async with Controller(tap):
        tap.before = serve
        for number in range(20):
            await cluster.submit(manifest(f"job-{number}"))
        await cluster.run_until_idle()
    assert (len(shown) == 20) == all_shown
    assert {cluster.job(f"job-{number}").outcome for number in range(20)} == {"Complete"}
