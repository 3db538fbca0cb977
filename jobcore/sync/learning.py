"""What the replies to one sync's writes teach the next sync."""

from collections.abc import Iterable

from attrs import field, frozen

from jobcore.model.names import Slot
from jobcore.model.pod import Pod
from jobcore.model.values import evolve
from jobcore.model.wire import Json
from jobcore.sync import ledger_memory
from jobcore.sync.actions import CreatePod, PodWrite, ReleasePod, Write, WriteStatus
from jobcore.sync.pods import is_adoptable
from jobcore.sync.rules import builtin_controller, oom_memory, refused_writes, replacement_rate
from jobcore.sync.state import JobState, Refusal, WriteMemory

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
    writes, remembered = state.writes.pruned(job, state.pods), None
    created: list[Slot] = []
    surely_new: set[Slot] = set()
    refused_indexes = oom_memory.refusals_that_stand(job, writes)
    refusals: list[tuple[PodWrite, int, str]] = []
    a_pod_ended = False
    for reply in replies:
        action = reply.action
        if isinstance(action, PodWrite):
            a_pod_ended |= isinstance(action, ReleasePod)
            if reply.code and not reply.ok and reply.code not in _PASSING:
                refusals.append((action, reply.code, _message(reply)))
        elif isinstance(action, CreatePod):
            index = action.slot.index
            if index is not None and concerns_one_index(reply):
                earlier = refused_indexes.get(index)
                refused_indexes[index] = Refusal.following(earlier, _message(reply), now)
                continue
            ok = reply.ok
            writes = writes.created() if ok else _failed(writes, state, action, reply, now)
            if ok:
                surely_new.add(action.slot)
            if ok or (reply.holder and reply.code != 409):
                created.append(action.slot)
                if index is not None:
                    refused_indexes.pop(index, None)
        elif isinstance(action, WriteStatus):
            if reply.ok:
                remembered = ledger_memory.after_write(action, reply.body)
            elif reply.code == 422 and _tests_start_time(action):
                writes = writes.start_time_refused()
    writes = evolve(
        writes,
        ledger=remembered or ledger_memory.after_read(job, writes.ledger),
        recent_pods=replacement_rate.recent_pods(state, job, created, now),
        builtin_runs_job=writes.builtin_runs_job or builtin_controller.has_pods(job, state.pods),
        refused_indexes=tuple(refused_indexes.items()),
        refused_write=refused_writes.remember(writes.refused_write, refusals)
        if refusals
        else writes.refused_write,
    )
    if surely_new and writes.ledger and not writes.ledger.whole.fits(job.ledger_room):
        writes = _without_names_made_twice(writes, surely_new)
    return writes.pod_ended(now) if a_pod_ended else writes


def _without_names_made_twice(writes: WriteMemory, new: set[Slot]) -> WriteMemory:
    """Give up a name whose earlier pod has gone without our seeing it end.

    With no room for the ledger, a rival may know that name to be used up and be unable to tell
    us. Each would dismiss the other's pods for ever.
    """
    return evolve(writes, made=writes.made | new, taken=writes.taken | (writes.made & new))


def concerns_one_index(reply: Reply) -> bool:
    """Whether a create was refused that was larger than the Job's others, which may still pass."""
    is_enlarged = isinstance(reply.action, CreatePod) and reply.action.enlarged
    return is_enlarged and reply.code in (400, 403, 422) and not namespace_is_terminating(reply)


def namespace_is_terminating(reply: Reply) -> bool:
    causes = (reply.body.get("details") or {}).get("causes") or ()
    return any(cause.get("reason") == "NamespaceTerminating" for cause in causes)


def _failed(
    writes: WriteMemory, state: JobState, create: CreatePod, reply: Reply, now: float
) -> WriteMemory:
    job, code = state.job, reply.code
    assert job
    name_in_use = code == 409 and reply.body.get("reason") == "AlreadyExists"
    may_exist = name_in_use or code is None or code == 408 or code >= 500
    holder = reply.holder or next((pod for pod in state.pods if pod.name == create.name), None)
    if not (may_exist and holder):
        retry = not namespace_is_terminating(reply)
        return writes.create_failed(
            create.slot,
            _message(reply),
            now,
            in_doubt=may_exist,
            retry=retry,
            at_least=_retry_after(reply),
        )
    if is_adoptable(job, holder):
        return writes  # It will be adopted, and keep its name.
    is_own = job.owns(holder) and job.spec.selector.matches(holder.labels)
    if is_own and not holder.settled and (holder.index, holder.ordinal) == create.slot:
        return writes.created()
    return writes.name_taken(create.slot)


def _retry_after(reply: Reply) -> float:
    """A 409 for a pod with a generateName has the field too, but says nothing of load."""
    seconds = (reply.body.get("details") or {}).get("retryAfterSeconds")
    return seconds if isinstance(seconds, int) and reply.code != 409 else 0


def _message(reply: Reply) -> str:
    return str(reply.body.get("message") or "no answer")


def _tests_start_time(write: WriteStatus) -> bool:
    """Servers before 1.34.2 refuse a startTime that moves, and a finished Job that has none."""
    old, new = write.job.status.start_time, write.status.start_time
    return old != new if old is not None else new is None and write.status.outcome is not None
