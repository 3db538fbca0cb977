import asyncio
import gc
import sys

import pytest

from jobcore_fake import (
    FOREVER,
    Evicted,
    Exec,
    FakeCluster,
    ImageError,
    OutOfMemory,
    Run,
    Unschedulable,
)
from tests.fake.node.specs import container, exits, indexed, job, pod, pod_spec, sidecar, state


def codes(cluster):
    return [code for _, _, code in exits(cluster)]


async def test_runs_across_a_job_take_the_steps_and_sidecars_take_none(jobcore_cluster):
    jobcore_cluster.script(1, 0, 2, 0)
    template = pod_spec(initContainers=[sidecar(), container("init")])
    await jobcore_cluster.run(job(template=template))
    ran = [(name, code) for _, name, code in exits(jobcore_cluster) if name != "proxy"]
    assert ran == [("init", 1), ("init", 0), ("main", 2), ("init", 0), ("main", 0)]


async def test_each_job_starts_the_script_afresh(jobcore_cluster):
    jobcore_cluster.script(1, 0)
    await jobcore_cluster.delete(await jobcore_cluster.run(job()))
    await jobcore_cluster.run(job())
    assert codes(jobcore_cluster) == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("selector", "match", "other"),
    [
        ("job", "job", "jo"),
        ("namespace", "default", "prod"),
        ("index", 0, 1),
        ("attempt", 1, 2),
        ("image", "app:1", "app:2"),
        ("image", "app", "ap"),
        ("container", "main", "init"),
        ("labels", {"job-name": "job"}, {"job-name": "job", "team": "x"}),
        ("where", lambda c: c.index == 0, lambda c: c.image == "x"),
    ],
)
async def test_selectors(jobcore_cluster, selector, match, other):
    jobcore_cluster.script(5, **{selector: match})
    jobcore_cluster.script(6, **{selector: other})
    await jobcore_cluster.run(indexed(1, backoffLimit=0))
    assert codes(jobcore_cluster) == [5]


async def test_the_most_specific_script_wins_and_then_the_latest(jobcore_cluster):
    jobcore_cluster.script(3, index=1)
    jobcore_cluster.script(1)
    jobcore_cluster.script(2)
    await jobcore_cluster.run(indexed(3, backoffLimit=0))
    assert codes(jobcore_cluster) == [2, 3, 2]


@pytest.mark.parametrize("policy", ["Never", "OnFailure"])
async def test_attempts_are_counted_for_each_index(jobcore_cluster, policy):
    seen = []
    jobcore_cluster.script(lambda c: seen.append((c.index, c.attempt)) or Run(int(c.attempt < 3)))
    await jobcore_cluster.run(indexed(2, template=pod_spec(restartPolicy=policy)))
    assert sorted(seen) == [(index, attempt) for index in (0, 1) for attempt in (1, 2, 3)]


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        (lambda c: c.script(), "at least one step"),
        (lambda c: c.script(256), "0 to 255"),
        (lambda c: c.script(True), "0 to 255"),
        (lambda c: c.script([1, 0]), "a step is an exit code"),
        (lambda c: c.script(OutOfMemory), r"write OutOfMemory\(\)"),
        (lambda c: c.script(1, jbo="x"), "unknown selector 'jbo'"),
        (lambda c: c.script(1, index="3"), "index must be of type int"),
        (lambda c: c.script(1, attempt=0), "counts from 1"),
        (lambda c: Run(duration=-1), "duration must be seconds"),
        (lambda c: Run(duration=float("nan")), "duration must be seconds"),
        (lambda c: Run(logs=["a"]), "logs must be text"),
        (lambda c: Run(on_sigterm=-1), "on_sigterm must be"),
        (lambda c: Evicted(by="me"), "by must be"),
        (lambda c: ImageError(lasts="1m"), "lasts must be seconds"),
        (lambda c: Unschedulable(60), "message must be text"),
        (lambda c: Exec(concurrency=0), "concurrency must be"),
    ],
)
async def test_mistakes_are_named(node, mistake, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        mistake(node)


@pytest.mark.parametrize(
    ("function", "code", "log"),
    [
        (lambda c: print("hello", c.env["WHO"], *c.command), 0, "hello world greet world\n"),
        (lambda c: 3, 3, ""),
        (lambda c: sys.exit(4), 4, ""),
        (lambda c: sys.exit("no input"), 1, "no input\n"),
        (lambda c: 1 / 0, 1, "ZeroDivisionError: division by zero\n"),
        (lambda c: print("first") or OutOfMemory(logs="last"), 137, "first\nlast\n"),
    ],
)
async def test_a_function_is_the_container(node, capsys, function, code, log):
    node.script(function)
    env = [{"name": "WHO", "value": "world"}]
    await node.submit(pod(container(env=env, args=["greet", "$(WHO)"])))
    await node.run_until_idle()
    assert codes(node) == [code]
    assert node.logs("pod").endswith(log)
    assert capsys.readouterr() == ("", "")


async def test_async_functions_take_virtual_time_and_keep_their_output_apart(node):
    async def work(container):
        for _ in range(2):
            print(container.name)
            await container.sleep(3600)

    node.script(work)
    await node.submit(pod(container("a"), container("b")))
    await node.run_until_idle()
    assert exits(node) == [(7200, "a", 0), (7200, "b", 0)]
    assert [node.logs("pod", name) for name in "ab"] == ["a\na\n", "b\nb\n"]


@pytest.mark.parametrize(("clean_up", "end"), [(None, (0, 143)), (5, (5, 0)), (99, (30, 137))])
async def test_sigterm_cancels_an_async_function(node, clean_up, end):
    async def work(container):
        try:
            await container.sleep(FOREVER)
        except asyncio.CancelledError:
            if clean_up is None:
                raise
            await container.sleep(clean_up)

    node.script(work)
    await node.delete(await node.submit(pod()))
    await node.run_until_idle()
    assert exits(node) == [(end[0], "main", end[1])]
    assert not node.kubelet.runs_functions


async def test_a_test_can_hold_a_function_open(node):
    gate = asyncio.Event()
    node.script(lambda _: gate.wait())
    await node.submit(pod())
    await node.advance(60)
    assert "running" in state(node)
    gate.set()
    with pytest.raises(TypeError, match="returns None, an exit code"):
        await node.run_until_idle()


async def test_a_broken_predicate_fails_the_test(node):
    node.script(1, where=lambda container: container.typo)
    with pytest.raises(AttributeError, match="typo"):
        await node.submit(pod())


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        ("ErrImagePull", "failed to pull"),
        ("InvalidImageName", "invalid reference format"),
        ("CreateContainerConfigError", "configuration"),
        ("CreateContainerError", "failed to create"),
        ("ContainerCreating", ""),
        ("SomethingNew", ""),
    ],
)
async def test_the_waiting_message_blames_a_pull_only_if_there_was_one(node, reason, words):
    node.script(ImageError(reason))
    await node.submit(pod())
    message = state(node)["waiting"].get("message", "")
    assert words in message
    assert ("pull" in message) == (reason == "ErrImagePull")
    assert [event["message"] for event in node.events()] == ([message] if words else [])


async def test_the_garbage_collector_is_left_as_it_was():
    before = gc.get_threshold()
    async with FakeCluster():
        during = gc.get_threshold()
    assert (gc.get_threshold(), during[0] > 10_000) == (before, True)
