"""What a BackendWrapper passes on, and the backends that it can stand in front of."""

import pytest

from jobcore import PODS, BackendWrapper, Call, Controller, MissingVerb
from jobcore.runtime import LeaderElector, LeadershipLost
from jobcore_fake import FakeBackend
from jobcore_fake.contract import BackendContract
from tests.runtime.support import MAPS, RequiredVerbsOnly
from tests.support.jobs import manifest

BODY = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "m"}}
WRITES = {
    "create": lambda backend: backend.create(MAPS, "default", BODY),
    "patch": lambda backend: backend.patch(MAPS, "default", "m", BODY),
    "apply": lambda backend: backend.apply(MAPS, "default", "m", BODY, field_manager="test"),
    "replace": lambda backend: backend.replace(MAPS, "default", "m", BODY),
    "update_status": lambda backend: backend.update_status(MAPS, "default", "m", BODY),
    "delete": lambda backend: backend.delete(MAPS, "default", "m"),
}


class TestBackendWrapper(BackendContract):
    @pytest.fixture
    def backend(self, api):
        return BackendWrapper(FakeBackend(api))


async def test_every_call_comes_through_request_or_stream(api):
    calls = []

    class Recorder(BackendWrapper):
        async def request(self, call):
            calls.append(call)
            return 0

        def stream(self, call):
            calls.append(call)

    backend = Recorder(FakeBackend(api))
    for write in WRITES.values():
        await write(backend)
    assert [call.verb for call in calls if call.is_write] == [*WRITES]
    calls.clear()
    await backend.list(MAPS, limit=2)
    await backend.get(MAPS, "default", "m")
    await backend.server_time()
    await backend.version()
    backend.watch(MAPS, resource_version="7")
    backend.logs("default", "p", "main", follow=True)
    assert calls == [
        Call("list", MAPS, options={"limit": 2}),
        Call("get", MAPS, "default", "m"),
        Call("server_time"),
        Call("version"),
        Call("watch", MAPS, options={"resource_version": "7"}),
        Call("logs", PODS, "default", "p", options={"container": "main", "follow": True}),
    ]
    assert not any(call.is_write for call in calls)


@pytest.mark.parametrize("verb", ["apply", "replace", "server_time", "version"])
async def test_a_missing_method_is_named_through_any_number_of_wrappers(api, verb):
    backend = BackendWrapper(BackendWrapper(RequiredVerbsOnly(FakeBackend(api))))
    with pytest.raises(MissingVerb, match=rf"RequiredVerbsOnly has no {verb}\(\)") as caught:
        await (WRITES[verb](backend) if verb in WRITES else getattr(backend, verb)())
    assert not caught.value.may_have_applied


async def test_without_the_lease_reads_pass_and_no_write_does(api):
    stored = api.create(MAPS, "default", BODY)
    fenced = LeaderElector(FakeBackend(api), "default", "lock").backend
    for write in WRITES.values():
        with pytest.raises(LeadershipLost):
            await write(fenced)
    assert await fenced.get(MAPS, "default", "m") == stored
    assert await fenced.server_time() == api.clock.now()


async def test_a_controller_needs_no_optional_method_and_no_strict_keyword(cluster):
    class Plain(RequiredVerbsOnly):
        def __init__(self, inner):
            super().__init__(inner)
            self.create = lambda resource, namespace, body: inner.create(resource, namespace, body)
            self.update_status = lambda *arguments: inner.update_status(*arguments)
            self.patch = lambda *arguments, patch_type="merge", subresource=None: inner.patch(
                *arguments, patch_type=patch_type, subresource=subresource
            )

    async with (
        LeaderElector(Plain(cluster.backend), "default", "lock") as leader,
        Controller(leader.backend),
    ):
        await cluster.submit(manifest(completions=2))
        await cluster.patch("job", {"spec": {"suspend": True}})  # It asks for the version here.
        await cluster.patch("job", {"spec": {"suspend": False}})
        assert (await cluster.run_until_finished("job")).outcome == "Complete"
