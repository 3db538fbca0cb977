"""An object that is nested deeper than orjson goes harms no other, and loses nothing."""

import copy

import pytest

from jobcore import PODS, TransportError
from tests.support.stub_server import reply, stream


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
