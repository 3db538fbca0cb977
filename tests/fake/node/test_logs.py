import asyncio

import pytest

from jobcore import ApiError
from jobcore_fake import ImageError, Run
from jobcore_fake.api import LogOptions
from tests.fake.node.specs import container, pod, state

TALKER = Run(duration=30, logs={0: "one\ntwo", 10.5: "three", 20: "four"})


async def read(cluster, **options):
    chunks = cluster.api.logs("default", "pod", "main", LogOptions(**options))
    return b"".join([chunk async for chunk in chunks]).decode()


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({}, "one\ntwo\nthree\nfour\n"),
        ({"tail_lines": 2}, "three\nfour\n"),
        ({"tail_lines": 0}, ""),
        ({"tail_lines": 99}, "one\ntwo\nthree\nfour\n"),
        ({"limit_bytes": 5, "follow": True}, "one\nt"),
        ({"since_time": "2026-01-01T00:00:20Z"}, "four\n"),
        (
            {"timestamps": True, "since_time": "2026-01-01T00:00:01Z"},
            "2026-01-01T00:00:10.500000000Z three\n2026-01-01T00:00:20.000000000Z four\n",
        ),
    ],
)
async def test_options(node, options, text):
    node.script(TALKER)
    await node.submit(pod())
    await node.run_until_idle()
    assert await read(node, **options) == text


async def test_each_line_has_a_later_timestamp_than_the_one_before(node):
    node.script(lambda _: print("a\nb") or print("b") or Run(logs={0: "c\rd", 2: "e"}, duration=3))
    await node.submit(pod())
    await node.run_until_idle()
    assert (await read(node, timestamps=True)).split("\n") == [
        "2026-01-01T00:00:00.000000000Z a",
        "2026-01-01T00:00:00.000001000Z b",
        "2026-01-01T00:00:00.000002000Z b",
        "2026-01-01T00:00:00.000003000Z c\rd",
        "2026-01-01T00:00:02.000000000Z e",
        "",
    ]
    assert await read(node, since_time="2026-01-01T00:00:00.000002Z") == "b\nc\rd\ne\n"


@pytest.mark.parametrize(
    ("step", "policy", "message"),
    [
        (Run(logs="log", termination_message="3 rows"), "File", "3 rows"),
        (Run(termination_message="a" + "b" * 4096), "File", "b" * 4096),
        (Run(1, logs="log"), "File", None),
        (Run(1, logs="log"), "FallbackToLogsOnError", "log\n"),
        (Run(1, logs="log", termination_message="own"), "FallbackToLogsOnError", "own"),
        (Run(0, logs="log"), "FallbackToLogsOnError", None),
        (Run(1, logs="a\n" + "b\n" * 80), "FallbackToLogsOnError", "b\n" * 80),
        (Run(1, logs="b" * 3000), "FallbackToLogsOnError", "b" * 2047 + "\n"),
    ],
    ids=range(8),
)
async def test_a_termination_message_reaches_the_status(node, step, policy, message):
    node.script(step)
    await node.submit(pod(container(terminationMessagePolicy=policy)))
    await node.run_until_idle()
    assert state(node)["terminated"].get("message") == message


async def test_following_ends_with_the_container(node):
    node.script(TALKER)
    await node.submit(pod())
    follower = asyncio.create_task(read(node, follow=True))
    await node.advance(29)
    assert not follower.done()
    await node.advance(1)
    assert follower.result() == "one\ntwo\nthree\nfour\n"


async def test_previous_is_the_run_in_last_state(node):
    node.script(lambda container: Run(1, logs=f"run {container.attempt}"))
    await node.submit(pod(restartPolicy="OnFailure"))
    with pytest.raises(ApiError, match='previous terminated container "main" in pod "pod" not fo'):
        await read(node, previous=True)
    await node.advance(1)
    assert [await read(node), await read(node, previous=True)] == ["run 2\n", "run 1\n"]
    await node.advance(1)  # CrashLoopBackOff
    assert [await read(node), await read(node, previous=True)] == ["run 2\n", "run 2\n"]


@pytest.mark.parametrize(
    ("step", "inits", "why"),
    [
        (ImageError(), [], "trying and failing to pull image"),
        (ImageError("ErrImagePull"), [], "image can't be pulled"),
        (Run(), [container("init")], "PodInitializing"),
    ],
)
async def test_a_container_that_has_not_started_has_no_log(node, step, inits, why):
    node.script(step)
    await node.submit(pod(initContainers=inits))
    with pytest.raises(ApiError) as caught:
        await read(node)
    assert caught.value.code == 400
    assert caught.value.message == f'container "main" in pod "pod" is waiting to start: {why}'


async def test_a_flood_keeps_its_end(node):
    def flood(_):
        for number in range(3000):
            print(f"{number:4095}")
        print("no newline", end="")

    node.script(flood)
    await node.submit(pod())
    text = await read(node)
    assert text.endswith(" 2999\nno newline")
    assert 5 * 2**20 < len(text) < 10 * 2**20
