"""The only part of the search that touches jobcore: it calls sync_job, and feeds replies back."""

from typing import NamedTuple

import orjson
from attrs import frozen

import jobcore
from jobcore import (
    BATCH_JOB,
    JOB,
    CreatePod,
    Job,
    JobState,
    Pod,
    RecordEvent,
    WakeAfter,
    WriteMemory,
)
from tests.exhaustive.documents import remembered
from tests.exhaustive.judge import SAFE_ACTIONS
from tests.simulation.objects import is_finished_job, owner_uid, require


@frozen(eq=False)
class Memory:
    """Equal memories are one object."""

    writes: WriteMemory


@frozen(eq=False)
class Write:
    """Equal requests are one object."""

    text: bytes
    action: object
    request: object
    pods_seen: frozenset  # By the sync that finishes the Job. Empty for any other write.


class Sync(NamedTuple):
    writes: tuple
    wake_after: float | None
    memory: Memory


_memory = remembered(Memory)


def blank_memory():
    return _memory(WriteMemory())


@remembered
def sync(job, pods, now, memory):
    job = job and _read_job(job)
    pods = [_read_pod(pod) for pod in pods if owner_uid(pod.json) or job]
    writes = memory.writes.pruned(job, pods) if job else WriteMemory()
    actions = jobcore.sync_job(JobState(job, pods, now, writes))
    if len(pods) > 1:
        again = jobcore.sync_job(JobState(job, pods[::-1], now, writes))
        same = len(again) == len(actions) and all(each in actions for each in again)
        require(same, SAFE_ACTIONS, "the order of the pods changes the actions")
    wake_after = next((each.seconds for each in actions if isinstance(each, WakeAfter)), None)
    sent = [_write(each, pods) for each in actions if not isinstance(each, RecordEvent | WakeAfter)]
    return Sync(in_order(sent), wake_after, _memory(writes))


def in_order(writes):
    return tuple(sorted(set(writes), key=lambda write: write.text))


@remembered
def after_reply(memory, write, code, holder, now):
    """`code` is None for a success. `holder` is the pod whose name a create has met."""
    writes, action = memory.writes, write.action
    if not isinstance(action, CreatePod):
        return memory
    if code is None:
        return _memory(writes.created())
    if holder is None:
        return _memory(writes.create_failed(action.slot, "timeout", now, in_doubt=True))
    pod = _read_pod(holder)
    followed = pod.labels and not pod.settled
    return _memory(writes.created() if followed else writes.name_taken(action.slot))


def _write(action, pods):
    request = jobcore.to_request(action)
    finishes = request.verb == "update_status" and is_finished_job(request.body)
    seen = sorted(pod.uid for pod in pods) if finishes else ()
    parts = request.verb, request.name, request.body, seen
    text = orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)
    return _known_writes().setdefault(text, Write(text, action, request, frozenset(seen)))


@remembered
def _known_writes():
    return {}


@remembered
def _read_job(job):
    return Job.from_json(job.as_served(), kind=JOB if job.json["kind"] == "Job" else BATCH_JOB)


@remembered
def _read_pod(pod):
    return Pod.from_json(pod.as_served())
