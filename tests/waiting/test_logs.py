"""What a wait saves."""

import asyncio
import shutil
from random import Random

import pytest

from jobcore.backend import ApiError
from jobcore.model.resources import JOBS, PODS
from jobcore_fake import FOREVER, ImageError, Run
from tests.waiting.support import (
    CutLogs,
    FrozenPodWatch,
    Outage,
    RefusedLogs,
    Wrapped,
    job,
    saved,
    start_waiting,
    wait,
)

IN_PLACE = {"restartPolicy": "OnFailure"}


@pytest.fixture
def cluster(jobcore_cluster):
    return jobcore_cluster


async def test_logs_outlive_the_pods_that_a_failure_deletes(cluster, tmp_path):
    cluster.script(lambda each: Run(1, 100 if each.index else 5, f"shard {each.index}"))
    await cluster.submit(
        job(completionMode="Indexed", completions=9, parallelism=9, backoffLimit=0)
    )
    result = await wait(cluster, logs=tmp_path)
    assert saved(result) == [b"shard %d\n" % index for index in range(9)]
    assert [pod.deleted for pod in result.pods] == [False] + [True] * 8


async def test_one_file_for_each_container_and_restart(cluster, tmp_path):
    init = {"name": "init", "image": "busybox"}
    sidecar = {"name": "side", "image": "busybox", "restartPolicy": "Always"}
    cluster.script(Run(), container="init")
    cluster.script(Run(1, 3, "side 0"), Run(0, FOREVER, "side 1"), container="side")
    cluster.script(Run(1, 0, "a"), Run(2, 1, "b"), Run(0, 9, "c"), container="main")
    await cluster.submit(job(pod=IN_PLACE | {"initContainers": [init, sidecar]}))
    (pod,) = (await wait(cluster, logs=tmp_path)).pods
    assert {path.name.removeprefix(pod.name): path.read_text() for path in tmp_path.iterdir()} == {
        ".init.0.log": "",
        ".side.0.log": "side 0\n",
        ".side.1.log": "side 1\n",
        ".main.0.log": "a\n",
        ".main.1.log": "b\n",
        ".main.2.log": "c\n",
    }


async def test_a_late_wait_gets_the_previous_run_and_names_what_it_missed(cluster, tmp_path):
    cluster.script(Run(1, logs="a"), Run(2, logs="b"), Run(logs="c"))
    await cluster.run(job(pod=IN_PLACE))
    missed, previous, last = (await wait(cluster, logs=tmp_path)).pods[0].runs
    assert (missed.log, missed.exit_code) == (None, None)
    assert "removed" in missed.log_error
    assert (previous.log.read_text(), previous.exit_code) == ("b\n", 2)
    assert last.log.read_text() == "c\n"


@pytest.mark.parametrize("seed", range(25))
async def test_dropped_streams_lose_and_double_nothing(cluster, tmp_path, seed):
    lines = {at / 2: b"same\nsame\n\xff\x00\x1b[2J %d\n" % at for at in range(40)}
    cluster.script(Run(1, 20, lines), Run(0, 20, lines))
    await cluster.submit(job(pod=IN_PLACE))
    result = await wait(cluster, backend := CutLogs(cluster.backend, Random(seed)), logs=tmp_path)
    assert saved(result) == [b"".join(lines.values())] * 2
    assert backend.faults


async def test_an_outage_across_a_restart(cluster, tmp_path):
    cluster.script(Run(1, 20, {0: "a", 15: "b"}), Run(0, 200, {0: "c", 150: "d"}))
    await cluster.submit(job(pod=IN_PLACE))
    waiting = start_waiting(backend := Outage(cluster.backend), logs=tmp_path)
    await cluster.advance(10)
    backend.down = True
    await cluster.advance(90)
    backend.down = False
    assert saved(await cluster.run_until(waiting)) == [b"a\nb\n", b"c\nd\n"]


async def test_lines_rotated_away_during_an_outage_are_reported(cluster, tmp_path):
    flood = (b"x" * 9_999 + b"\n") * 1_100
    cluster.script(Run(0, 200, {0: "first", 15: flood, 150: "last"}))
    await cluster.submit(job())
    waiting = start_waiting(backend := Outage(cluster.backend), logs=tmp_path)
    await cluster.advance(10)
    backend.down = True
    await cluster.advance(30)
    backend.down = False
    (run,) = (await cluster.run_until(waiting)).pods[0].runs
    first, *_, last = run.log.read_text().splitlines()
    assert (first, last) == ("first", "last")
    assert "rotated" in run.log_error


@pytest.mark.parametrize("status_lags", [False, True])
async def test_a_restart_that_is_not_yet_known_does_not_mix_two_runs(
    cluster, tmp_path, status_lags
):
    class Lagging(FrozenPodWatch):
        async def get(self, resource, *arguments):
            stale = status_lags and resource == PODS and not self.flowing.is_set()
            return pod if stale else await self.inner.get(resource, *arguments)

    cluster.script(Run(1, 20, {0: "a", 15: "b"}), Run(0, 200, "c"))
    await cluster.submit(job(pod=IN_PLACE))
    await cluster.advance(10)
    (pod,) = cluster.pods()
    waiting = start_waiting(backend := Lagging(cluster.backend), logs=tmp_path)
    await cluster.advance(60)
    backend.flowing.set()
    assert saved(await cluster.run_until(waiting)) == [b"a\nb\n", b"c\n"]


@pytest.mark.jobcore(controller=False)
async def test_a_pod_name_that_is_used_again(cluster, tmp_path):
    owner = await cluster.submit(job())
    reference = {"apiVersion": "batch/v1", "kind": "Job", "name": "work", "controller": True}
    template = owner["spec"]["template"]
    metadata = template["metadata"] | {
        "name": "pod",
        "ownerReferences": [reference | {"uid": owner["metadata"]["uid"]}],
    }
    lives = iter(["first", "second"])
    cluster.script(lambda _: Run(logs=next(lives)))
    backend = FrozenPodWatch(cluster.backend)
    backend.flowing.set()
    waiting = start_waiting(backend, logs=tmp_path, timeout=100)
    for _ in range(2):
        await cluster.backend.create(PODS, "default", {**template, "metadata": metadata})
        await cluster.advance(20)
        await cluster.backend.delete(PODS, "default", "pod")
    result = await cluster.run_until(waiting)
    assert saved(result) == [b"first\n", b"second\n"]
    assert [pod.runs[0].log.name for pod in result.pods] == ["pod.main.0.log", "pod.main.0-2.log"]


async def test_a_second_wait_continues_the_files_of_the_first(cluster, tmp_path):
    cluster.script(Run(0, 60, {0: "early", 50: "late"}))
    await cluster.submit(job())
    (run,) = (await wait(cluster, logs=tmp_path, timeout=20)).pods[0].runs
    assert (run.log.read_text(), run.log_error) == ("early\n", "the wait ended before the log did")
    assert saved(await wait(cluster, logs=tmp_path)) == [b"early\nlate\n"]
    assert list(tmp_path.iterdir()) == [run.log]


async def test_pods_beyond_the_limit_on_streams_are_polled(cluster, tmp_path):
    cluster.script(lambda each: Run(0, 20, {0: f"{each.index}", 19: "end"}))
    await cluster.submit(job(completionMode="Indexed", completions=200, parallelism=200))
    waiting = start_waiting(backend := Wrapped(cluster.backend), logs=tmp_path, max_streams=20)
    await cluster.advance(15)
    assert len(list(tmp_path.iterdir())) == 200
    assert saved(await cluster.run_until(waiting)) == [b"%d\nend\n" % i for i in range(200)]
    assert 20 <= backend.most_open_logs <= 20 + 16
    assert backend.open_logs == 0


async def test_requests_for_pods_are_bounded_too(cluster, tmp_path):
    class Slow(Wrapped):
        pending = most = 0

        async def get(self, *arguments):
            self.pending += 1
            self.most = max(self.most, self.pending)
            await self.clock.sleep(0.01)
            self.pending -= 1
            return await self.inner.get(*arguments)

    cluster.script(Run(0, 20, "text"))
    await cluster.submit(job(completions=40, parallelism=40))
    assert saved(await wait(cluster, backend := Slow(cluster.backend), logs=tmp_path))
    assert backend.most == 8


async def test_a_pod_that_outlives_its_job_does_not_hold_the_wait(cluster, tmp_path):
    cluster.script(Run(0, FOREVER, dict.fromkeys(range(500), "tick")))
    await cluster.submit(job())
    waiting = start_waiting(cluster.backend, logs=tmp_path)
    await cluster.advance(10)
    await cluster.backend.delete(JOBS, "default", "work", {"propagationPolicy": "Orphan"})
    deleted = cluster.clock.now()
    result = await cluster.run_until(waiting)
    assert (result.outcome, cluster.clock.now() - deleted) == ("Deleted", 30)
    assert result.pods[0].runs[0].log_error == "the wait ended before the log did"


async def test_a_slow_log_is_read_for_as_long_as_it_keeps_coming(cluster, tmp_path):
    class Slow(Wrapped):
        async def logs(self, *arguments, **options):
            async for chunk in super().logs(*arguments, **options):
                for line in chunk.splitlines(keepends=True):
                    await self.clock.sleep(5)
                    yield line

    cluster.script(Run(0, 40, dict.fromkeys(range(40), "line")))
    await cluster.run(job())
    assert saved(await wait(cluster, Slow(cluster.backend), logs=tmp_path)) == [b"line\n" * 40]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (ApiError(403, "Forbidden", 'cannot get resource "pods/log"'), "pods/log"),
        (b"unable to retrieve container logs for containerd://1", "unable to retrieve"),
    ],
)
async def test_logs_that_cannot_be_had_warn_once_and_keep_the_result(
    cluster, tmp_path, answer, words
):
    await cluster.submit(job(completions=3))
    steps = []
    backend = RefusedLogs(cluster.backend, answer)
    result = await wait(cluster, backend, logs=tmp_path, on_progress=steps.append)
    assert result.outcome == "Complete"
    assert [words in pod.runs[0].log_error for pod in result.pods] == [True] * 3
    assert [words in step.warning for step in steps if step.warning] == [True]
    assert list(tmp_path.iterdir()) == []


async def test_a_container_that_never_starts_has_no_file(cluster, tmp_path):
    cluster.script(ImageError())
    await cluster.submit(job(activeDeadlineSeconds=10))
    result = await wait(cluster, logs=tmp_path)
    assert result.outcome == "Failed"
    assert [run for run in result.pods[0].runs if run.log or run.log_error] == []


async def test_a_folder_that_cannot_be_made_fails_at_once(cluster, tmp_path):
    (tmp_path / "file").touch()
    await cluster.submit(job())
    with pytest.raises(NotADirectoryError):
        await wait(cluster, logs=tmp_path / "file" / "logs")


async def test_a_folder_that_fails_later_costs_only_the_logs(cluster, tmp_path):
    cluster.script(Run(0, 20, {15: "late"}))
    await cluster.submit(job())
    waiting = start_waiting(cluster.backend, logs=tmp_path / "logs")
    await cluster.advance(10)
    shutil.rmtree(tmp_path / "logs")
    result = await cluster.run_until(waiting)
    assert result.outcome == "Complete"
    assert result.pods[0].runs[0].log_error.startswith(f"cannot write to {tmp_path / 'logs'}")


async def test_cancelling_closes_every_stream(cluster, tmp_path):
    cluster.script(Run(0, FOREVER))
    await cluster.submit(job(parallelism=3))
    waiting = start_waiting(backend := Wrapped(cluster.backend), logs=tmp_path)
    await cluster.advance(10)
    assert backend.open_logs == 3
    waiting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await waiting
    assert backend.open_logs == 0
