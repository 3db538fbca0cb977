"""The only part of the search that touches jobcore: it calls `sync_job`, and then `learn`."""

from typing import NamedTuple

import orjson
from attrs import astuple, evolve, frozen

import jobcore
from jobcore import BATCH_JOB, JOB, Job, JobState, Pod, RecordEvent, Reply, WakeAfter, WriteMemory
from tests.exhaustive.documents import remembered
from tests.exhaustive.judge import SAFE_ACTIONS
from tests.simulation.objects import is_finished_job, require

_FAILURES = {409: "AlreadyExists", 504: "Timeout"}  # Only the reason of a create's 409 is read.


@frozen(eq=False)
class Mind:
    """What the controller holds between two steps. Equal ones are one object."""

    writes: WriteMemory
    state: JobState | None = None  # That of the sync whose writes are on their way.
    replies: frozenset = frozenset()  # To those writes: each a Write, a code and an object.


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
    mind: Mind


@remembered
def blank_mind():
    return _at_rest(WriteMemory())


@remembered
def sync(job, pods, now, mind):
    state = JobState(job and _read_job(job), [*map(_read_pod, pods)], now, mind.writes)
    actions = jobcore.sync_job(state)
    if mind is blank_mind():
        again = jobcore.sync_job(evolve(state, pods=[*state.pods]))
        require(again == actions, SAFE_ACTIONS, "an equal state gives other actions")
    wake_after = next((each.seconds for each in actions if isinstance(each, WakeAfter)), None)
    sent = [each for each in actions if not isinstance(each, RecordEvent | WakeAfter)]
    writes = in_order(_write(action, state.pods) for action in sent)
    return Sync(writes, wake_after, Mind(mind.writes, state))


@remembered
def with_reply(mind, write, code, obj):
    """`obj` is the Job that a status write has stored, or the pod whose name a create has met."""
    return _with_replies(mind, mind.replies | {(write, code, obj)})


@remembered
def after_last_reply(mind):
    replies = [_reply(*each) for each in sorted(mind.replies, key=lambda each: each[0].text)]
    return _at_rest(jobcore.learn(mind.state, replies, mind.state.now))


def in_order(writes):
    return tuple(sorted(set(writes), key=lambda write: write.text))


def _with_replies(mind, replies):
    return _known().setdefault((id(mind.state), replies), Mind(mind.writes, mind.state, replies))


def _at_rest(writes):
    # A WriteMemory cannot be hashed, so its text narrows down the search for an equal one.
    alike = _known().setdefault(repr(astuple(writes)), [])
    if not any(each.writes == writes for each in alike):
        alike.append(Mind(writes))
    return next(each for each in alike if each.writes == writes)


def _reply(write, code, obj):
    if code == 200:
        return Reply(write.action, code, obj.as_served() if obj else {})
    status = {"reason": _FAILURES.get(code), "message": f"error {code}"}
    return Reply(write.action, code, status, obj and _read_pod(obj))


def _write(action, pods):
    request = jobcore.to_request(action)
    finishes = request.verb == "update_status" and is_finished_job(request.body)
    seen = sorted(pod.uid for pod in pods) if finishes else ()
    parts = request.verb, request.name, request.body, seen
    text = orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)
    return _known().setdefault(text, Write(text, action, request, frozenset(seen)))


@remembered
def _known():
    return {}


@remembered
def _read_job(job):
    return Job.from_json(job.as_served(), kind=JOB if job.json["kind"] == "Job" else BATCH_JOB)


@remembered
def _read_pod(pod):
    return Pod.from_json(pod.as_served())
