"""What the respx mount catches, and how it sits beside a test's own routes."""

import asyncio

import httpcore2
import httpx
import httpx2
import kr8s
import pytest
import respx
from respx.models import AllMockedAssertionError

from jobcore import CONFIG_MAPS
from jobcore_fake import FakeCluster
from jobcore_fake.server import bridge, mount_respx
from tests.fake.server.harness import JOBS, job

both_libraries = pytest.mark.parametrize("library", [httpx, httpx2], ids=["httpx", "httpx2"])


@both_libraries
def test_a_request_to_another_host_is_not_sent(cluster, server, library):
    with mount_respx(cluster), pytest.raises(AllMockedAssertionError):
        library.get(server.url + JOBS)


@both_libraries
def test_it_can_stand_in_for_a_given_url(cluster, library):
    with mount_respx(cluster, url="https://cluster.invalid:6443") as mount:
        assert library.post(mount.url + JOBS, json=job()).status_code == 201
        assert mount.router.calls.last.request.url.host == "cluster.invalid"


@both_libraries
def test_a_quiet_watch_meets_the_clients_read_timeout(cluster, library):
    with mount_respx(cluster) as mount, pytest.raises(library.ReadTimeout):
        library.get(f"{mount.url}{JOBS}?watch=1", timeout=0.05)


def test_a_tests_own_routes_come_first(cluster):
    with respx.mock() as theirs, mount_respx(cluster) as mount:
        theirs.get("https://other.invalid/").respond(204)
        mount.router.post(path=JOBS).respond(429)
        assert httpx.get("https://other.invalid/").status_code == 204
        assert httpx.post(mount.url + JOBS, json=job()).status_code == 429
        assert httpx.get(mount.url + JOBS).json()["items"] == []


async def test_a_sync_client_in_an_async_test_fails_at_once():
    async with FakeCluster() as cluster:
        with mount_respx(cluster) as mount, pytest.raises(RuntimeError, match="jobcore_sync_cl"):
            httpx.get(mount.url + JOBS)


async def test_sync_kr8s_in_an_async_test_fails_too_from_its_own_thread(monkeypatch):
    monkeypatch.setattr(bridge, "PICKUP_TIMEOUT", 0.05)
    async with FakeCluster() as cluster:
        with mount_respx(cluster), pytest.raises(RuntimeError, match="jobcore_sync_cluster"):
            kr8s.objects.Job(job()).create()


def test_mounts_nest_and_leave_nothing_patched(cluster):
    original = httpcore2.ConnectionPool.handle_request
    with mount_respx(cluster) as outer:
        with mount_respx(cluster, url="https://inner.invalid") as inner:
            assert httpx2.get(f"{inner.url}/version").status_code == 200
        assert httpx2.get(f"{outer.url}/version").status_code == 200
    assert httpcore2.ConnectionPool.handle_request is original


async def test_a_client_that_retries_a_write_lets_the_cluster_run():
    maps, body = "/api/v1/namespaces/default/configmaps", {"metadata": {"name": "a"}}
    async with FakeCluster() as cluster:
        with mount_respx(cluster) as mount:
            async with httpx.AsyncClient(base_url=mount.url) as http:
                await http.post(maps, json=body)
                deletion = asyncio.create_task(cluster.backend.delete(CONFIG_MAPS, "default", "a"))
                codes = {(await http.post(maps, json=body)).status_code for _ in range(10)}
                await deletion
    assert 201 in codes
