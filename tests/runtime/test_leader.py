import asyncio

import pytest

from jobcore import CONFIG_MAPS, LEASES, ApiError, BackendWrapper, SystemClock, TransportError
from jobcore.runtime import LeaderElector, LeadershipLost
from tests.support.tap import Tap, failing


def record(api):
    return api.get(LEASES, "default", "lock")["spec"]


@pytest.fixture
async def campaign(api):
    """Starts a candidate that leads until it is cancelled."""
    tasks = []

    def start(identity, backend=None):
        elector = LeaderElector(backend or Tap(api), "default", "lock", identity=identity)

        async def lead():
            async with elector:
                await asyncio.Event().wait()

        tasks.append(asyncio.create_task(lead()))
        return elector, tasks[-1]

    yield start
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def test_replicas_on_one_host_have_distinct_identities(api):
    real = [BackendWrapper(Tap(api), clock=SystemClock()) for _ in range(2)]
    assert len({LeaderElector(backend, "default", "lock").identity for backend in real}) == 2


async def test_one_leads_and_keeps_the_record_of_client_go(api, clock, campaign):
    (first, _), (second, _) = campaign("a"), campaign("b")
    await clock.advance(61)
    assert (first.is_leader, second.is_leader) == (True, False)
    assert record(api) == {
        "holderIdentity": "a",
        "leaseDurationSeconds": 15,
        "acquireTime": "2026-01-01T00:00:00.000000Z",
        "renewTime": "2026-01-01T00:01:00.000000Z",
        "leaseTransitions": 0,
    }


async def test_leaving_hands_the_lease_over(api, clock, campaign):
    (_, leading), (second, _) = campaign("a"), campaign("b")
    await clock.advance(30)
    leading.cancel()
    await clock.advance(4.4)
    assert (second.is_leader, record(api)["leaseTransitions"]) == (True, 1)


@pytest.mark.parametrize("hangs", [False, True])
async def test_a_leader_that_is_cut_off_stops_before_the_next_starts(
    api, tap, clock, campaign, hangs
):
    async def cut(verb, resource, _):
        if resource == LEASES:
            await (asyncio.Event().wait() if hangs else asyncio.sleep(0))
            raise TransportError("no route")

    (first, leading), (second, _) = campaign("a", tap), campaign("b")
    await clock.advance(30.5)
    tap.before = cut
    await clock.advance(10)
    assert isinstance(leading.exception(), LeadershipLost)
    assert not second.is_leader
    with pytest.raises(LeadershipLost):
        await first.backend.create(CONFIG_MAPS, "default", {"metadata": {"name": "m"}})
    await clock.advance(15)
    assert (second.is_leader, api.objects(CONFIG_MAPS)) == (True, [])


async def test_a_lease_is_timed_by_the_local_clock_not_by_its_timestamps(api, clock, campaign):
    spec = {"holderIdentity": "go", "leaseDurationSeconds": 40}
    spec["renewTime"] = "2001-01-01T00:00:00.000000Z"
    api.create(LEASES, "default", {"metadata": {"name": "lock"}, "spec": spec})
    elector, _ = campaign("a")
    await clock.advance(39)
    assert not elector.is_leader
    await clock.advance(6)
    assert elector.is_leader


async def test_a_leader_that_was_replaced_leaves_the_new_record_alone(api, clock, campaign):
    _, leading = campaign("a")
    await clock.advance(1)
    api.patch(LEASES, "default", "lock", {"spec": {"holderIdentity": "b"}})
    await clock.advance(4)
    assert isinstance(leading.exception(), LeadershipLost)
    assert record(api)["holderIdentity"] == "b"


async def test_a_deleted_lease_is_recreated_by_its_holder(api, clock, campaign):
    (first, _), (second, _) = campaign("a"), campaign("b")
    await clock.advance(9)
    api.delete(LEASES, "default", "lock")
    await clock.advance(60)
    assert (first.is_leader, second.is_leader, record(api)["holderIdentity"]) == (True, False, "a")


async def test_missing_permission_is_raised_at_once(tap):
    tap.before = failing("get", LEASES, ApiError(403, "Forbidden", "leases is forbidden"))
    with pytest.raises(ApiError, match="forbidden"):
        await LeaderElector(tap, "default", "lock").__aenter__()


async def test_a_timeout_of_the_block_is_not_taken_for_a_lost_lease(api, tap):
    with pytest.raises(TimeoutError):
        async with LeaderElector(tap, "default", "lock"):
            raise TimeoutError
    assert not record(api).get("holderIdentity")
