"""An object that is nested deeper than orjson goes harms no other, and loses nothing."""

import copy

import pytest
from attrs import evolve

from jobcore import PODS, Controller, TransportError
from jobcore.model.resources import Narrowing
from tests.support.stub_server import hang, reply, stream


def nested(depth):
    return '{"spec":' + '{"}\\"[":[' * (depth // 2) + "1" + "]}" * (depth // 2) + ',"after":"]"}'


@pytest.mark.parametrize("depth", [200, 300, 1000, 1100, 10_000])
async def test_a_deep_object_is_listed_watched_and_written_back_whole(server, backend, depth):
    text = nested(depth)
    event = f'{{"type":"DELETED","object":{text}}}\n{{"type":"ADDED","object":{{"n":1}}}}\n'
    server.replies = [reply(f'{{"items":[{text},{{"n":1}}]}}'), stream(event.encode()), reply(text)]

    listed, other = (await backend.list(PODS))["items"]
    watched, then = [each.object async for each in backend.watch(PODS, resource_version="1")]
    await backend.update_status(PODS, "team", "p", copy.deepcopy(listed))

    assert other == then == {"n": 1}
    assert listed["after"] == watched["after"] == "]"
    assert server.received[-1].body == text.encode()


@pytest.mark.parametrize("text", ["[" * 2000, nested(2000)[:-1], '"\\' * 100_000], ids=len)
async def test_broken_deep_json_is_a_transport_error(server, backend, text):
    server.replies = [reply(text)]
    with pytest.raises(TransportError, match="not Kubernetes JSON"):
        await backend.create(PODS, "team", {})


@pytest.mark.parametrize("depth", [3, 5000])
async def test_a_list_may_leave_out_what_is_not_kept_and_gives_the_rest_whole(
    server, backend, depth
):
    deep = "[" * depth + "]" * depth
    items = (
        f'{{"metadata":{{"name":"{name}","labels":{{"of":"{name}"}}}},"spec":{{"x":{deep}}}}}'
        for name in ("ours", "theirs")
    )
    server.replies = [reply(f'{{"metadata":{{}},"items":[{",".join(items)}]}}')]
    ours = evolve(
        PODS, narrowing=Narrowing(keeps=lambda pod: pod["metadata"]["labels"]["of"] == "ours")
    )
    first, *others = (await backend.list(ours))["items"]
    assert (first["metadata"]["name"], "x" in first["spec"]) == ("ours", True)
    assert not others or depth > 1000


async def test_a_listed_pod_that_cannot_be_read_does_not_stop_the_controller(
    server, backend, caplog
):
    meta = {"namespace": "team", "name": "no-status", "uid": "1", "resourceVersion": "1"}

    async def answer(request):
        items = [{"metadata": meta}] if request.path.endswith("/pods") else []
        page = reply({"metadata": {"resourceVersion": "1"}, "items": items})
        return await (hang if "watch" in request.query else page)(request)

    server.fallback = answer
    async with Controller(backend):
        assert "Skipping Pod 'no-status'" in caplog.text
