"""What the replies to one sync's writes teach the next sync."""

import math
from collections.abc import Collection, Iterable

from attrs import field, frozen

from jobcore.job import Job
from jobcore.model.pod import Pod
from jobcore.model.values import evolve
from jobcore.model.wire import Json
from jobcore.sync.actions import CreatePod, PodWrite, ReleasePod, Write, WriteStatus
from jobcore.sync.ledger import memory, overflow
from jobcore.sync.pods import is_adoptable
from jobcore.sync.rules import builtin_controller, refused_writes, replacement_rate
from jobcore.sync.state import JobState, Refusal, WriteMemory, still_open
from jobcore.sync.tally import Tally

_PASSING = (404, 408, 409, 429)  # The pod has moved on, or the server is busy.


@frozen(slots=False)
class Reply:
    """What came of one write.

    `code` is the HTTP status, or None if no answer came. `body` is the server's JSON: for a
    failure, a Status with a `message`. After a create that got 409, a 5xx or no answer, `holder`
    is the pod that a live read finds under that name. Without it, the state's pods are searched.
    """

    action: Write
    code: int | None
    body: Json = field(factory=dict, repr=False)
    holder: Pod | None = field(default=None, repr=False)

    @property
    def ok(self) -> bool:
        """Whether the server took the write."""
        return self.code is not None and self.code < 300


def learn(state: JobState, replies: Iterable[Reply], now: float) -> WriteMemory:
    """The `writes` for a Job's next sync, from the state of this one and the replies that it got.

    It is pure. Call it after every sync, also one that wrote nothing. `now` is when the last
    reply came.
    """
    if (job := state.job) is None:
        return WriteMemory()
    writes, remembered = state.writes, None
    if writes.in_doubt or writes.taken or writes.made:
        writes = still_open(writes, memory.recall(job, writes.ledger)[0], state.pods)
    creates: list[tuple[CreatePod, Reply]] = []
    refusals: list[tuple[PodWrite, int, str]] = []
    a_pod_ended = False
    for reply in replies:
        action = reply.action
        if isinstance(action, CreatePod):
            creates.append((action, reply))
        elif isinstance(action, PodWrite):
            a_pod_ended |= isinstance(action, ReleasePod)
            if reply.code and not reply.ok and reply.code not in _PASSING:
                refusals.append((action, reply.code, _message(reply)))
        elif isinstance(action, WriteStatus) and reply.ok:
            remembered = memory.after_write(action, reply.body)
        elif refuses_start_time(reply):
            writes = evolve(writes, strict_start_time=True)
    for create, reply in creates:
        writes = _after_create(writes, job, state.pods, create, reply, now)
    landed = [create.slot for create, reply in creates if _has_landed(reply)]
    writes = evolve(
        writes,
        ledger=remembered or memory.after_read(job, writes.ledger),
        recent_pods=replacement_rate.recent_pods(state, job, landed, now),
        builtin_runs_job=writes.builtin_runs_job or builtin_controller.has_pods(job, state.pods),
        refused_indexes=_refused_indexes(job, writes, creates, now),
        refused_write=refused_writes.remember(writes.refused_write, refusals),
    )
    accepted = [create.slot for create, reply in creates if reply.ok]
    writes = overflow.with_new_pods_noted(job, writes, accepted)
    return after_pod_ended(writes, now) if a_pod_ended else writes


def after_pod_ended(writes: WriteMemory, now: float, within: float = 1) -> WriteMemory:
    """A pod in the Job's namespace has ended. If a quota refused creates, it has room now."""
    if not (writes.refusal or writes.refused_indexes):
        return writes
    return evolve(
        writes,
        refusal=writes.refusal and writes.refusal.brought_forward(now, within),
        refused_indexes=tuple(
            (index, each.brought_forward(now, within)) for index, each in writes.refused_indexes
        ),
    )


def refuses_start_time(reply: Reply) -> bool:
    """Servers before 1.34.2 refuse a startTime that moves, and a finished Job that has none."""
    write = reply.action
    if reply.code != 422 or not isinstance(write, WriteStatus):
        return False
    old, new = write.job.status.start_time, write.status.start_time
    return old != new if old is not None else new is None and write.status.outcome is not None


def concerns_one_index(reply: Reply) -> bool:
    """Whether a create was refused that was larger than the Job's others, which may still pass."""
    is_enlarged = isinstance(reply.action, CreatePod) and reply.action.enlarged
    return is_enlarged and reply.code in (400, 403, 422) and not namespace_is_terminating(reply)


def namespace_is_terminating(reply: Reply) -> bool:
    causes = (reply.body.get("details") or {}).get("causes") or ()
    return any(cause.get("reason") == "NamespaceTerminating" for cause in causes)


def _after_create(
    writes: WriteMemory,
    job: Job,
    pods: Collection[Pod],
    create: CreatePod,
    reply: Reply,
    now: float,
) -> WriteMemory:
    if reply.ok:
        return _creates_work(writes)
    if concerns_one_index(reply):
        return writes
    code = reply.code
    name_in_use = code == 409 and reply.body.get("reason") == "AlreadyExists"
    may_exist = name_in_use or code is None or code == 408 or code >= 500
    holder = reply.holder or next((pod for pod in pods if pod.name == create.name), None)
    if not (may_exist and holder):
        if may_exist:
            writes = evolve(writes, in_doubt=writes.in_doubt | {create.slot})
        return _refused(writes, reply, now)
    if is_adoptable(job, holder):
        return writes  # It will be adopted, and keep its name.
    is_own = job.owns(holder) and job.spec.selector.matches(holder.labels)
    if is_own and not holder.settled and (holder.index, holder.ordinal) == create.slot:
        return _creates_work(writes)
    return evolve(writes, taken=writes.taken | {create.slot})


def _creates_work(writes: WriteMemory) -> WriteMemory:
    return writes if writes.creates_work else evolve(writes, refusal=None, creates_work=True)


def _refused(writes: WriteMemory, reply: Reply, now: float) -> WriteMemory:
    if writes.refusal and now < writes.refusal.retry_at:
        return writes  # Another create of the same sync has set the delay.
    refusal = Refusal.following(writes.refusal, _message(reply), now)
    earliest = math.inf if namespace_is_terminating(reply) else now + _retry_after(reply)
    refusal = evolve(refusal, retry_at=max(refusal.retry_at, earliest))
    return evolve(writes, refusal=refusal, creates_work=False)


def _refused_indexes(
    job: Job, writes: WriteMemory, creates: list[tuple[CreatePod, Reply]], now: float
) -> tuple[tuple[int, Refusal], ...]:
    refusals: dict[int, Refusal] = {}
    if writes.refused_indexes:
        is_finished = Tally(job.status, job.ledger).is_finished
        refusals = {index: each for index, each in writes.refused_indexes if not is_finished(index)}
    for create, reply in creates:
        if (index := create.slot.index) is None:
            continue
        if concerns_one_index(reply):
            refusals[index] = Refusal.following(refusals.get(index), _message(reply), now)
        elif _has_landed(reply):
            refusals.pop(index, None)
    return tuple(refusals.items())


def _has_landed(create: Reply) -> bool:
    """Whether this create made a pod, even if its reply was lost."""
    return create.ok or (create.holder is not None and create.code != 409)


def _retry_after(reply: Reply) -> float:
    """A 409 for a pod with a generateName has the field too, but says nothing of load."""
    seconds = (reply.body.get("details") or {}).get("retryAfterSeconds")
    return seconds if isinstance(seconds, int) and reply.code != 409 else 0


def _message(reply: Reply) -> str:
    return str(reply.body.get("message") or "no answer")
