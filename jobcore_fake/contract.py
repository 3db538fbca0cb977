"""What jobcore expects of a Backend, as pytest tests. They need pytest-asyncio.

    class TestMyBackend(BackendContract):
        @pytest.fixture
        def backend(self):
            return MyBackend()

The cluster behind it needs no kubelet and no controller. Each test works in a namespace of its own.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing, contextmanager, suppress
from copy import deepcopy

import pytest
import pytest_asyncio

from jobcore import (
    EVENTS,
    JOBS,
    LEASES,
    NAMESPACES,
    PODS,
    ApiError,
    Backend,
    BackendWrapper,
    Json,
    MissingVerb,
    Resource,
    WatchEvent,
)
from jobcore.model.wire import parse_time
from jobcore_fake.time.clock import VirtualClock

__all__ = ["BackendContract"]

_PATIENCE = 30  # Real seconds, so that a broken stream fails its test and does not hang it.
_HOLD = "jobcore.dev/contract"


def _pod(name: str, **metadata: object) -> Json:
    # With a scheduler name that nobody has, it stays Pending on a whole cluster too.
    spec = {
        "restartPolicy": "Never",
        "schedulerName": "nobody",
        "containers": [{"name": "main", "image": "busybox"}],
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **metadata}, "spec": spec}


def _job(name: str) -> Json:
    spec = {"managedBy": _HOLD, "template": {"spec": _pod("")["spec"]}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def _names(page: Json) -> list[str]:
    return [item["metadata"]["name"] for item in page["items"]]


def _version(obj: Json) -> str:
    return str(obj["metadata"]["resourceVersion"])


@contextmanager
def _refused(code: int, reason: str) -> Iterator[pytest.ExceptionInfo[ApiError]]:
    with pytest.raises(ApiError) as caught:
        yield caught
    assert (caught.value.code, caught.value.reason) == (code, reason)


async def _take(events: AsyncGenerator[WatchEvent, None], count: int) -> list[WatchEvent]:
    taken: list[WatchEvent] = []
    async with asyncio.timeout(_PATIENCE), aclosing(events):
        async for event in events:
            if event.type != "BOOKMARK":
                taken.append(event)
            if len(taken) == count:
                break
    return taken


def _story(events: list[WatchEvent]) -> list[str]:
    return [f"{event.type} {event.object['metadata']['name']}" for event in events]


@pytest.mark.asyncio
class BackendContract:
    """Subclass this under a name that starts with Test, and give it a `backend` fixture."""

    @pytest_asyncio.fixture
    async def namespace(self, backend: Backend) -> AsyncIterator[str]:
        body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"generateName": "contract-"}}
        name = (await backend.create(NAMESPACES, None, body))["metadata"]["name"]
        yield name
        await backend.delete(NAMESPACES, None, name)

    async def test_create_gives_an_identity(self, backend: Backend, namespace: str) -> None:
        pod = await backend.create(PODS, namespace, _pod("a"))
        other = await backend.create(PODS, namespace, _pod("b"))
        assert pod["metadata"]["namespace"] == namespace
        assert pod["metadata"]["uid"] != other["metadata"]["uid"]
        assert abs(parse_time(pod["metadata"]["creationTimestamp"]) - backend.clock.now()) < 60
        assert await backend.get(PODS, namespace, "a") == pod

    async def test_a_name_is_taken_once(self, backend: Backend, namespace: str) -> None:
        await backend.create(PODS, namespace, _pod("a"))
        with _refused(409, "AlreadyExists") as caught:
            await backend.create(PODS, namespace, _pod("a"))
        assert str(caught.value) == 'pods "a" already exists'
        assert not caught.value.may_have_applied

    async def test_what_is_missing_is_not_found(self, backend: Backend, namespace: str) -> None:
        with _refused(404, "NotFound"):
            await backend.get(PODS, namespace, "a")
        with _refused(404, "NotFound"):
            await backend.patch(PODS, namespace, "a", {})
        with _refused(404, "NotFound"):
            await backend.update_status(JOBS, namespace, "a", _job("a"))
        with _refused(404, "NotFound"):
            await backend.delete(PODS, namespace, "a")
        with _refused(404, "NotFound"):
            await backend.create(PODS, f"{namespace}-not", _pod("a"))
        with _refused(404, "NotFound"):
            await backend.list(Resource("contract.jobcore.dev", "v1", "nothings", "Nothing"))

    async def test_a_name_stays_text(self, backend: Backend, namespace: str) -> None:
        await backend.create(PODS, namespace, _pod("a"))
        for name in ("a?b=c", "a#b"):
            with _refused(404, "NotFound"):
                await backend.get(PODS, namespace, name)

    async def test_a_refusal_names_its_causes(self, backend: Backend, namespace: str) -> None:
        job = _job("a")
        job["spec"]["parallelism"] = -1
        with _refused(422, "Invalid") as caught:
            await backend.create(JOBS, namespace, job)
        assert [cause["field"] for cause in caught.value.details["causes"]] == ["spec.parallelism"]

    async def test_only_a_strict_write_refuses_an_unknown_field(
        self, backend: Backend, namespace: str
    ) -> None:
        typo: Json = {"sepc": {}}
        try:
            with _refused(400, "BadRequest"):
                await backend.create(JOBS, namespace, _job("a") | typo, strict=True)
        except TypeError as error:
            if "'strict'" not in str(error):
                raise
            pytest.skip("without the keyword `strict`, it can run a Controller but no Reconciler")
        job = await backend.create(JOBS, namespace, _job("a") | typo)
        assert "sepc" not in job
        with _refused(422, "Invalid"):
            await backend.patch(JOBS, namespace, "a", typo, strict=True)
        with _refused(400, "BadRequest") as caught:
            await backend.update_status(JOBS, namespace, "a", job | typo, strict=True)
        assert 'unknown field "sepc"' in str(caught.value)
        with suppress(MissingVerb), _refused(400, "BadRequest"):
            await BackendWrapper(backend).replace(JOBS, namespace, "a", job | typo, strict=True)

    async def test_no_object_is_shared(self, backend: Backend, namespace: str) -> None:
        body = _pod("a", labels={"colour": "red"})
        sent = deepcopy(body)
        reply = await backend.create(PODS, namespace, body)
        assert body == sent
        body["metadata"]["labels"]["colour"] = reply["metadata"]["labels"]["colour"] = "blue"
        assert (await backend.get(PODS, namespace, "a"))["metadata"]["labels"] == {"colour": "red"}

    async def test_list_selects(self, backend: Backend, namespace: str) -> None:
        for name, labels in (("c", {}), ("a", {"x": "1"}), ("b", {"x": "2"})):
            await backend.create(PODS, namespace, _pod(name, labels=labels))
        assert _names(await backend.list(PODS, namespace)) == ["a", "b", "c"]
        for selector, names in (("x=1", "a"), ("x!=1", "bc"), ("x in (1,2),x", "ab"), ("!x", "c")):
            assert _names(await backend.list(PODS, namespace, label_selector=selector)) == [*names]
        fields = f"metadata.namespace={namespace},metadata.name!=a"
        assert _names(await backend.list(PODS, field_selector=fields)) == ["b", "c"]
        with _refused(400, "BadRequest"):
            await backend.list(PODS, namespace, label_selector="x in 1")

    async def test_pages_show_one_moment(self, backend: Backend, namespace: str) -> None:
        for name in "abc":
            await backend.create(PODS, namespace, _pod(name))
        first = await backend.list(PODS, namespace, limit=2)
        await backend.delete(PODS, namespace, "c")
        await backend.create(PODS, namespace, _pod("d"))
        token = first["metadata"]["continue"]
        last = await backend.list(PODS, namespace, limit=2, continue_token=token)
        assert (_names(first), _names(last)) == (["a", "b"], ["c"])
        assert _version(last) == _version(first)
        assert not last["metadata"].get("continue")

    async def test_watch_replays_then_follows(self, backend: Backend, namespace: str) -> None:
        await backend.create(JOBS, namespace, _job("before"))
        since = _version(await backend.list(JOBS, namespace))
        added = await backend.create(JOBS, namespace, _job("a"))
        seen = asyncio.create_task(_take(backend.watch(JOBS, namespace, resource_version=since), 3))
        changed = await backend.patch(JOBS, namespace, "a", {"spec": {"suspend": True}})
        await backend.delete(JOBS, namespace, "a", {"propagationPolicy": "Background"})
        events = await seen
        assert _story(events) == ["ADDED a", "MODIFIED a", "DELETED a"]
        assert [event.object for event in events[:2]] == [added, changed]
        assert _version(events[2].object) != _version(changed)

    async def test_watch_follows_a_selection(self, backend: Backend, namespace: str) -> None:
        since = _version(await backend.create(PODS, namespace, _pod("a")))
        for value in ("out", "in", "gone"):
            await backend.patch(PODS, namespace, "a", {"metadata": {"labels": {"x": value}}})
        watch = backend.watch(PODS, namespace, resource_version=since, label_selector="x=in")
        events = await _take(watch, 2)
        assert _story(events) == ["ADDED a", "DELETED a"]
        assert events[1].object["metadata"]["labels"] == {"x": "in"}

    async def test_watch_ends_at_its_timeout(self, backend: Backend, namespace: str) -> None:
        since = _version(await backend.list(PODS, namespace))
        watch = backend.watch(PODS, namespace, resource_version=since, timeout=1)
        seen = asyncio.create_task(_take(watch, 1))
        if isinstance(backend.clock, VirtualClock):
            await backend.clock.settle()
            await backend.clock.advance(1)
        assert await seen == []

    async def test_watch_raises_a_refusal(self, backend: Backend, namespace: str) -> None:
        since = _version(await backend.list(PODS, namespace))
        with _refused(400, "BadRequest"):
            await _take(backend.watch(PODS, resource_version=since, field_selector="no=such"), 1)

    async def test_the_three_patch_types(self, backend: Backend, namespace: str) -> None:
        await backend.create(PODS, namespace, _pod("a", finalizers=["x.io/a", "x.io/b"]))
        strategic = {"metadata": {"$deleteFromPrimitiveList/finalizers": ["x.io/a"]}}
        pod = await backend.patch(PODS, namespace, "a", strategic, patch_type="strategic")
        assert pod["metadata"]["finalizers"] == ["x.io/b"]
        operations = [{"op": "add", "path": "/metadata/finalizers/-", "value": "x.io/c"}]
        pod = await backend.patch(PODS, namespace, "a", operations, patch_type="json")
        assert pod["metadata"]["finalizers"] == ["x.io/b", "x.io/c"]
        pod = await backend.patch(PODS, namespace, "a", {"metadata": {"finalizers": []}})
        assert "finalizers" not in pod["metadata"]

    async def test_no_change_keeps_the_version(self, backend: Backend, namespace: str) -> None:
        pod = await backend.create(PODS, namespace, _pod("a", labels={"x": "1"}))
        again = await backend.patch(PODS, namespace, "a", {"metadata": {"labels": {"x": "1"}}})
        assert _version(again) == _version(pod)

    async def test_patch_preconditions(self, backend: Backend, namespace: str) -> None:
        stale = _version(await backend.create(PODS, namespace, _pod("a")))
        await backend.patch(PODS, namespace, "a", {"metadata": {"labels": {"x": "1"}}})
        with _refused(409, "Conflict"):
            await backend.patch(PODS, namespace, "a", {"metadata": {"resourceVersion": stale}})
        with _refused(422, "Invalid"):
            await backend.patch(PODS, namespace, "a", {"metadata": {"uid": "another"}})

    async def test_status_is_apart_from_spec(self, backend: Backend, namespace: str) -> None:
        job = await backend.create(JOBS, namespace, _job("a"))
        job["spec"]["parallelism"], job["status"] = 5, {"failed": 1}
        job["metadata"]["annotations"] = {_HOLD: "stored too"}
        stored = await backend.update_status(JOBS, namespace, "a", job)
        assert (stored["spec"]["parallelism"], stored["status"]) == (1, {"failed": 1})
        assert stored["metadata"]["annotations"] == {_HOLD: "stored too"}
        with _refused(409, "Conflict"):
            await backend.update_status(JOBS, namespace, "a", job)
        patch = {"status": {"failed": 2}}
        assert (await backend.patch(JOBS, namespace, "a", patch))["status"] == {"failed": 1}
        stored = await backend.patch(JOBS, namespace, "a", patch, subresource="status")
        assert stored["status"] == {"failed": 2}

    async def test_delete_preconditions(self, backend: Backend, namespace: str) -> None:
        pod = await backend.create(PODS, namespace, _pod("a"))
        for wrong in ({"uid": "another"}, {"resourceVersion": "1"}):
            with _refused(409, "Conflict"):
                await backend.delete(PODS, namespace, "a", {"preconditions": wrong})
        right = {"uid": pod["metadata"]["uid"], "resourceVersion": _version(pod)}
        await backend.delete(PODS, namespace, "a", {"preconditions": right})
        assert _names(await backend.list(PODS, namespace)) == []

    async def test_a_finalizer_holds_a_deletion(self, backend: Backend, namespace: str) -> None:
        await backend.create(PODS, namespace, _pod("a", finalizers=[_HOLD]))
        held = await backend.delete(PODS, namespace, "a")
        assert "deletionTimestamp" in held["metadata"]
        reply = await backend.patch(PODS, namespace, "a", {"metadata": {"finalizers": None}})
        assert "finalizers" not in reply["metadata"]
        events = await _take(backend.watch(PODS, namespace, resource_version=_version(held)), 1)
        assert _story(events) == ["DELETED a"]

    async def test_leases_and_events(self, backend: Backend, namespace: str) -> None:
        bodies: dict[Resource, Json] = {
            LEASES: {"spec": {"holderIdentity": "me", "renewTime": "2026-01-01T00:00:00.500000Z"}},
            EVENTS: {"involvedObject": {"namespace": namespace}, "message": "naïve <text>"},
        }
        for resource, body in bodies.items():
            kind = {"apiVersion": resource.api_version, "kind": resource.kind}
            await backend.create(resource, namespace, kind | body | {"metadata": {"name": "a"}})
            assert body.items() <= (await backend.get(resource, namespace, "a")).items()

    async def test_logs_need_a_container(self, backend: Backend, namespace: str) -> None:
        async def read(container: str) -> bytes:
            return b"".join([chunk async for chunk in backend.logs(namespace, "a", container)])

        with _refused(404, "NotFound"):
            await read("main")
        await backend.create(PODS, namespace, _pod("a"))
        with _refused(400, "BadRequest"):
            await read("other")
        assert await read("main") == b""
