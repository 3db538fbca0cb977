"""A Job controller in one plain loop: read, call sync_job, send what it asks for.

    python examples/sync_by_hand.py

It has no event loop, cache or queue. It runs here on the fake, in virtual time. For a cluster, give
`run_job` a client for `kubectl proxy`, with time.time and time.sleep.
"""

from collections.abc import Callable
from pathlib import Path

import httpx

from jobcore import (
    Job,
    JobState,
    Pod,
    RecordEvent,
    Reply,
    WakeAfter,
    Write,
    WriteMemory,
    learn,
    sync_job,
    to_request,
)
from jobcore_fake import SyncFakeCluster

POLL_SECONDS = 1


def run_job(
    http: httpx.Client, name: str, now: Callable[[], float], sleep: Callable[[float], None]
) -> Job:
    writes = WriteMemory()
    while True:
        job, pods = read(http, name)
        state = JobState(job, pods, now(), writes)
        actions = sync_job(state)
        if job.status.outcome and not actions:
            return job

        pause: float = POLL_SECONDS
        replies = []
        for action in actions:
            match action:
                case WakeAfter(seconds):
                    pause = min(pause, seconds)
                case RecordEvent(_, reason, message):
                    print(f"{reason}: {message}")
                case _:  # A write that is refused, and is still wanted, will be back.
                    replies.append(send(http, action))
        writes = learn(state, replies, now())
        sleep(pause)


def read(http: httpx.Client, name: str) -> tuple[Job, list[Pod]]:
    # The Job is read last, which is the live check that AdoptPod asks for.
    pods = http.get("/api/v1/namespaces/default/pods").raise_for_status().json()
    job = http.get(f"/apis/batch/v1/namespaces/default/jobs/{name}").raise_for_status().json()
    return Job.from_json(job), [Pod.from_json(pod) for pod in pods["items"]]


def send(http: httpx.Client, action: Write) -> Reply:
    request = to_request(action)
    headers = {"Content-Type": request.content_type}
    reply = http.request(request.method, request.path, json=request.body, headers=headers)
    print(f"{type(action).__name__:12} {request.name:12} {reply.status_code}")
    return Reply(action, reply.status_code, reply.json())


def main() -> None:
    with (
        SyncFakeCluster(controller=False) as cluster,
        cluster.mount_respx(skip_time=False) as mount,
        httpx.Client(base_url=mount.url) as http,
    ):
        cluster.script(1, 0)  # The first pod fails, and the second succeeds.
        name = cluster.submit(Path(__file__).parent / "jobs/retry.yaml")["metadata"]["name"]
        status = run_job(http, name, cluster.clock.now, cluster.advance).status
        print(f"{status.outcome}, with {status.succeeded} succeeded and {status.failed} failed")


if __name__ == "__main__":
    main()
