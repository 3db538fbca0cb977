"""Several parts in one process: their watches, their lease, their endpoint and their end."""

import asyncio
import os
import signal

import aiohttp
import pytest

from jobcore import (
    BATCH_JOB,
    EVENTS,
    JOBS,
    LEASES,
    PODS,
    ApiError,
    Controller,
    Resource,
    TransportError,
    how_job_ended,
)
from jobcore.runtime import LeadershipLost, Manager, Reconciler
from jobcore_fake import FakeCluster
from tests.runtime.support import MAPS, WIDGETS, install_widgets, names, widget
from tests.support.control_plane import free_ports
from tests.support.deployment import job
from tests.support.tap import Tap, failing

LEASE = "default", "operator"


async def mark(obj, client):
    await client.set_status(seen=obj["spec"])


async def look(obj, client):
    pass


def is_marked(api, name="w", namespace="default"):
    obj = api.get(WIDGETS, namespace, name)
    return obj.get("status") == {"seen": obj["spec"]}


def managed_job(name="j"):
    manifest = job(name)
    del manifest["spec"]["template"]["spec"]["nodeName"]
    return manifest


async def test_one_list_and_watch_feeds_every_part(cluster):
    tap, endings = Tap(cluster.api), []

    async def note(obj, client):
        endings.append((how_job_ended(obj), len(client.owned(PODS))))

    parts = [
        Reconciler(JOBS, note, owns=[PODS]),
        Reconciler(WIDGETS, mark, owns=[JOBS], reads=[PODS]),
        Controller(tap),
        Controller(tap, kind=BATCH_JOB),
    ]
    async with Manager(tap, *parts) as manager:
        assert manager.ready
        assert parts[-1].ready
        await cluster.run(managed_job())
    assert [len(tap.times(verb, each)) for each in (JOBS, PODS) for verb in ("list", "watch")] == [
        1
    ] * 4
    ending, pods = endings[-1]
    assert (ending.succeeded, ending.reason, pods) == (True, "CompletionsReached", 1)


async def test_no_pod_is_kept_as_json_unless_a_reconciler_reads_pods(cluster):
    backend = cluster.backend
    async with Manager(backend, Reconciler(JOBS, look), Controller(backend)) as manager:
        informers = [each for loop in manager._group._loops for each in loop.informers]
    assert [each._kind for each in informers if each._encoded] == ["Job"]


async def test_a_crd_that_comes_later_is_picked_up_while_the_other_parts_work(caplog):
    async with FakeCluster(controller=False) as cluster:
        parts = Reconciler(WIDGETS, mark), Controller(cluster.backend)
        async with Manager(cluster.backend, *parts) as manager:
            assert "does not serve widgets in example.com/v1; install its CRD" in caplog.text
            assert how_job_ended(await cluster.run(managed_job())).succeeded
            await cluster.advance(3600)
            assert not manager.ready
            install_widgets(cluster.api)
            widget(cluster.api)
            await cluster.advance(15)
            assert manager.ready
            assert is_marked(cluster.api)


@pytest.mark.parametrize(
    ("resource", "options", "says"),
    [
        (Resource("batch", "v1", "jbos", "Job"), {}, "does not serve jbos in batch/v1; compare"),
        (Resource("a.io", "v1", "bs", "B"), {"wait_for_crds": False}, "install its CRD"),
        (Resource("networking.k8s.io", "v1", "ingress", "Ingress"), {}, "k8s.io/v1; compare"),
        (Resource("x.networking.k8s.io", "v1", "bs", "B"), {"wait_for_crds": False}, "its CRD"),
        (MAPS, {}, "grant list and watch on configmaps with a ClusterRole"),
        (MAPS, {"namespaces": ["a"]}, "with a Role in a"),
    ],
)
async def test_a_resource_that_cannot_be_listed_stops_the_start(tap, resource, options, says):
    denied = 'configmaps is forbidden: User "u" cannot list resource "configmaps" in API group ""'
    tap.before = failing("list", MAPS, ApiError(403, "Forbidden", denied))
    with pytest.raises(ApiError, match=says):
        async with Manager(tap, Reconciler(resource, look), **options):
            pytest.fail("it started")


async def test_namespaces_narrow_every_part(cluster):
    tap = Tap(cluster.api)
    async with Manager(tap, Reconciler(WIDGETS, mark), Controller(tap), namespaces=["kube-system"]):
        widget(cluster.api), widget(cluster.api, namespace="kube-system")
        await cluster.submit(managed_job())
    assert (is_marked(cluster.api), is_marked(cluster.api, "w", "kube-system")) == (False, True)
    assert cluster.pods() == []


async def test_a_part_that_dies_stops_the_whole_and_frees_the_lease(cluster):
    async def dies(backend):
        await backend.clock.sleep(5)
        raise OSError("the disk is full")

    manager = Manager(cluster.backend, Reconciler(WIDGETS, mark), dies, lease=LEASE)
    with pytest.raises(OSError, match="the disk is full"):
        async with manager:
            await cluster.advance(60)
    assert cluster.clock.monotonic() < 60
    assert (manager.ready, cluster.api.get(LEASES, *LEASE)["spec"]["holderIdentity"]) == (False, "")


async def test_a_timeout_in_the_block_is_the_blocks_own(cluster):
    with pytest.raises(TimeoutError, match="mine"):
        async with Manager(cluster.backend, Reconciler(WIDGETS, mark)):
            raise TimeoutError("mine")


async def test_a_lease_that_lapses_in_an_outage_is_taken_up_again(cluster):
    def outage(*_):
        raise TransportError("down")

    tap = Tap(cluster.api)
    async with Manager(tap, Reconciler(WIDGETS, mark), Controller(tap), lease=LEASE) as manager:
        tap.before = outage
        await cluster.advance(60)
        assert not manager.ready
        widget(cluster.api)
        tap.before = None
        await cluster.advance(10)
        assert manager.ready
        assert is_marked(cluster.api)
        assert how_job_ended(await cluster.run(managed_job())).succeeded


async def test_a_lease_that_another_takes_ends_the_manager(cluster):
    async def usurp(backend):
        rival = {"holderIdentity": "rival", "leaseDurationSeconds": 600}
        await backend.patch(LEASES, *LEASE, {"spec": rival})

    with pytest.raises(LeadershipLost, match="lost the lease default/operator to rival"):
        async with Manager(cluster.backend, usurp, lease=LEASE):
            await cluster.advance(60)


async def test_sigterm_sends_the_last_events_and_hands_the_lease_over(cluster):
    async def announce_and_stop(obj, client):
        for number in range(20):
            client.event("Normal", f"Reason{number}", "said")
        os.kill(os.getpid(), signal.SIGTERM)

    widget(cluster.api)
    await Manager(cluster.backend, Reconciler(WIDGETS, announce_and_stop), lease=LEASE).run()
    assert len(names(cluster.api, EVENTS)) == 20
    assert cluster.api.get(LEASES, *LEASE)["spec"]["holderIdentity"] == ""
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


async def test_a_standby_is_ready_does_nothing_and_stops_on_sigterm(cluster):
    held = {"holderIdentity": "rival", "leaseDurationSeconds": 600}
    cluster.api.create(LEASES, "default", {"metadata": {"name": "operator"}, "spec": held})
    widget(cluster.api)
    manager = Manager(cluster.backend, Reconciler(WIDGETS, mark), lease=LEASE)
    running = asyncio.create_task(manager.run())
    await cluster.advance(60)
    assert manager.ready
    assert not is_marked(cluster.api)
    os.kill(os.getpid(), signal.SIGTERM)
    await running


async def test_one_endpoint_has_the_metrics_of_every_part(cluster):
    backend, (port,) = cluster.backend, free_ports(1)
    parts = Reconciler(WIDGETS, mark), Controller(backend), Controller(backend, kind=BATCH_JOB)

    async def fetch(path):
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}{path}") as reply:
            return reply.status, await reply.text()

    async def preflight():
        assert [(await fetch(path))[0] for path in ("/healthz", "/readyz")] == [200, 503]

    async with Manager(
        backend, *parts, lease=LEASE, listen=("127.0.0.1", port), preflight=preflight
    ):
        widget(cluster.api)
        await cluster.run(managed_job())
        (ready, _), (_, text) = await fetch("/readyz"), await fetch("/metrics")
    assert ready == 200
    assert 'workqueue_adds_total{name="widgets.example.com"} 2.0' in text
    assert 'leader_election_master_status{name="operator"} 1.0' in text
    assert 'job_pods_finished_total{completion_mode="NonIndexed",result="succeeded"} 1.0' in text


def test_bad_parts_are_refused(tap, api):
    with pytest.raises(TypeError, match=r"add a Reconciler\(...\)"):
        Manager(tap, Controller)
    with pytest.raises(ValueError, match="the same backend"):
        Manager(tap, Controller(Tap(api)))
    with pytest.raises(ValueError, match="another name="):
        Manager(tap, Reconciler(MAPS, look), Reconciler(MAPS, mark))
    with pytest.raises(TypeError, match=r"\(namespace, name\) pair"):
        Manager(tap, lease="ab")


async def test_a_lone_controllers_run_forever_is_cancelled_with_its_block(cluster):
    async with Controller(cluster.backend) as controller:
        waiting = asyncio.create_task(controller.run_forever())
        await cluster.advance(1)
    await asyncio.wait([waiting])
    assert (waiting.cancelled(), controller.ready) == (True, False)


async def test_a_part_that_is_cancelled_from_outside_is_a_death_too(cluster):
    async def cancelled(backend):
        raise asyncio.CancelledError

    with pytest.raises(RuntimeError, match="a runnable was cancelled"):
        async with Manager(cluster.backend, cancelled):
            await cluster.advance(1)


async def test_a_slow_sync_of_a_job_gives_up_its_place(cluster):
    began = []

    async def slowly(job, pod):
        began.append(cluster.clock.monotonic())
        await cluster.clock.sleep(20)

    for name in "ab":
        cluster.api.create(JOBS, "default", job(name))
    async with Controller(cluster.backend, workers=1, before_create=slowly):
        await cluster.advance(10)
    assert began == [0, 5]
