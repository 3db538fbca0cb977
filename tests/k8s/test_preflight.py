"""Start-up checks, on servers that a real control plane cannot play: other versions, flaky ones."""

import pytest

from jobcore import BATCH_JOBS, ApiError, Policy
from jobcore.cli import CommandError
from jobcore_k8s import KubernetesBackend
from jobcore_k8s.commands import preflight
from jobcore_k8s.commands.installation import Lease
from jobcore_k8s.commands.shard import Shard
from tests.support.stub_server import failure, hang, hang_up, reply

LEASE = Lease("system", "jobcore")


async def check_cluster(backend, shard, lease):
    rights = shard.manager_on(backend, Policy(), workers=1).rights()
    await preflight.check_cluster(backend, rights, lease, shard)


@pytest.fixture
async def backend(kubeconfig):
    async with KubernetesBackend.connect(kubeconfig) as connected:
        yield connected


def cluster(minor="34", *, denied=(), jobs=(), keeps_managed_by=True, on_post=None):
    async def answer(request):
        if request.path == "/version":
            return await reply({"major": "1", "minor": minor})(request)
        if request.method == "GET":
            return await reply({"items": jobs})(request)
        if on_post:
            return await on_post(request)
        body = await request.json()
        if asked := body.get("spec", {}).get("resourceAttributes"):
            right = f"{asked['verb']} {asked['resource']}"
            body["status"] = {"allowed": right not in denied}
        elif body["kind"] == "Job" and not keeps_managed_by:
            del body["spec"]["managedBy"]
        return await reply(body, 201)(request)

    return answer


async def test_a_good_cluster_passes_and_nothing_is_stored(server, backend, caplog):
    server.fallback = cluster()
    await check_cluster(backend, Shard(), LEASE)
    writes = [each.target for each in server.received if each.method != "GET"]
    assert writes
    assert all(target.endswith("?dryRun=All") for target in writes)
    assert not caplog.records


async def test_all_missing_rights_are_named_together(server, backend):
    server.fallback = cluster(denied={"patch pods", "delete pods", "update jobs", "patch leases"})
    with pytest.raises(CommandError) as caught:
        await check_cluster(backend, Shard(namespaces=frozenset("ab")), LEASE)
    assert str(caught.value).startswith(
        "permission denied: cannot update jobs.batch/status in a, b; patch, delete pods in a, b; "
        "patch leases.coordination.k8s.io in system."
    )


@pytest.mark.parametrize(
    ("shard", "right", "loss"),
    [
        (Shard(), "delete jobs", "ttl-after-success and ttl-after-failure will not work"),
        (Shard(), "list events", "why a volume does not mount"),
        (Shard(BATCH_JOBS), "list events", "why a volume does not mount"),
    ],
)
async def test_a_missing_optional_right_is_one_warning(server, backend, caplog, shard, right, loss):
    server.fallback = cluster(denied={right})
    await check_cluster(backend, shard, LEASE)
    (warning,) = caplog.messages
    assert f"{loss}: permission denied: cannot {right}" in warning


@pytest.mark.parametrize(
    "fault", [reply("", 429, {"Retry-After": "1"}), failure(500), failure(504), hang_up, hang]
)
async def test_a_check_with_no_answer_is_dropped_not_retried(server, backend, fault):
    server.fallback = cluster(on_post=fault)
    await check_cluster(backend, Shard(), LEASE)
    bodies = [each.body for each in server.received if each.method == "POST"]
    assert len(set(bodies)) == len(bodies) > 0


async def test_rejected_credentials_stop_it_even_where_the_version_is_public(server, backend):
    server.fallback = cluster(on_post=failure(401))
    with pytest.raises(ApiError, match="401"):
        await check_cluster(backend, Shard(), LEASE)


async def test_a_silent_server_stops_it(server, backend, monkeypatch):
    monkeypatch.setattr("jobcore_k8s.commands.preflight._FIRST_ANSWER_TIMEOUT", 0.05)
    server.fallback = hang
    with pytest.raises(CommandError, match="gave no answer"):
        await check_cluster(backend, Shard(), LEASE)


@pytest.mark.parametrize(
    "answer",
    [cluster("29+"), cluster("31", keeps_managed_by=False), cluster(keeps_managed_by=False)],
)
async def test_a_server_that_drops_managed_by_needs_batch_jobs(server, backend, answer):
    server.fallback = answer
    with pytest.raises(CommandError, match=r"drops a Job's spec\.managedBy.*--resource batchjobs"):
        await check_cluster(backend, Shard(), None)
    await check_cluster(backend, Shard(BATCH_JOBS), None)


@pytest.mark.parametrize(
    ("minor", "jobs", "warns"),
    [
        ("30", [{"spec": {}}], True),
        ("31", [], True),
        ("31", [{"spec": {"managedBy": "example.com/other"}}], False),
        ("32", [], False),
    ],
)
async def test_a_gate_that_cannot_be_probed_gets_a_warning_if_off_by_default(
    server, backend, caplog, minor, jobs, warns
):
    server.fallback = cluster(minor, denied={"create jobs"}, jobs=jobs)
    await check_cluster(backend, Shard(), None)
    assert ("JobManagedBy" in caplog.text) == warns


async def test_a_gateway_may_hide_the_version(server, backend):
    server.replies, server.fallback = [reply("<html>", 403)] * 3, cluster()
    await check_cluster(backend, Shard(), LEASE)
    assert [each.target for each in server.received].count("/version") == 3


async def test_a_server_that_is_no_cluster_stops_the_start(server, backend):
    server.fallback = reply("<html>", 404)
    with pytest.raises(CommandError, match=r"404 NotFound: <html>; check the server's URL"):
        await check_cluster(backend, Shard(), LEASE)
