import json
import re

import pytest

from jobcore_fake import OutOfMemory, Run, StartError
from tests.fake.node.specs import container, indexed, job, pod_spec


def story(cluster):
    return [re.sub(r"(job-(\d-)?)\w{5}", r"\1x", line).strip() for line in cluster.timeline.lines()]


async def test_retries_in_new_pods(cluster):
    cluster.script(Run(2, duration=5), OutOfMemory())
    await cluster.run(job(backoffLimit=1))
    assert story(cluster) == [
        "0s  job job: created",
        "0s  pod job-x: created",
        "5s  pod job-x: container main exited with 2",
        "5s  pod job-x: Failed",
        "15s  job job: retrying after a delay of 10s",
        "15s  pod job-x: created",
        "16s  pod job-x: container main exited with 137 (OOMKilled)",
        "16s  pod job-x: Failed",
        "16s  job job: Failed with 0 succeeded, 2 failed "
        "(BackoffLimitExceeded: Job has reached the specified backoff limit)",
    ]


async def test_restarts_in_place(cluster):
    cluster.script(StartError("bad"), 1, 0)
    await cluster.run(
        job(template=pod_spec(restartPolicy="OnFailure", initContainers=[container("fetch")]))
    )
    assert story(cluster)[2:-2] == [
        "0s  pod job-x: init container fetch exited with 128 (StartError: bad)",
        "0s  pod job-x: init container fetch restarted at once (restart 1)",
        "1s  pod job-x: init container fetch exited with 1",
        "11s  pod job-x: init container fetch restarted after 10s (restart 2)",
        "12s  pod job-x: init container fetch exited with 0",
        "13s  pod job-x: container main exited with 0",
    ]


async def test_each_index_has_its_own_delays(cluster):
    cluster.script(1, 1, 0, index=1)
    await cluster.run(indexed(2, backoffLimitPerIndex=2))
    assert [e.details for e in cluster.timeline.of("job") if e.kind == "retry-delay"] == [
        {"seconds": 10, "index": 1},
        {"seconds": 20, "index": 1},
    ]


@pytest.mark.parametrize(
    ("field", "off", "on", "conditions"), [("suspend", True, False, 2), ("parallelism", 0, 1, 0)]
)
async def test_a_pause_is_not_a_retry_delay(cluster, field, off, on, conditions):
    cluster.script(Run(duration=60))
    await cluster.submit(job())
    await cluster.patch("job", {"spec": {field: off}})
    await cluster.advance(100)
    await cluster.patch("job", {"spec": {field: on}})
    await cluster.run_until_idle()
    kinds = [entry.kind for entry in cluster.timeline]
    assert (kinds.count("job-condition"), kinds.count("retry-delay")) == (conditions, 0)


async def test_entries_are_json_and_lines_are_safe_to_print(cluster):
    heard = []
    cluster.timeline.subscribe(heard.append)
    await cluster.run(job())
    cluster.timeline.note("\x1b[2J\n")
    assert heard == list(cluster.timeline)
    assert json.loads(json.dumps(cluster.timeline.to_json()))[-2]["outcome"] == "Complete"
    assert cluster.timeline.lines()[-1].endswith(r"\x1b[2J\n")


async def test_a_long_timeline_is_bounded(cluster):
    for number in range(100_002):
        cluster.timeline.note(str(number))
    assert [line.split(maxsplit=1)[1] for line in cluster.timeline.lines(limit=2)] == [
        "earlier entries were dropped)",
        "2",
        "99998 more entries",
        "100001",
    ]
