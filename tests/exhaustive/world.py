"""One state of the search, and every step that can follow it.

A step is a label and the next world. A label is a text, and then the writes that it is about.
"""

import math
from typing import NamedTuple

from tests.exhaustive import controller, events, server
from tests.exhaustive.cluster import START, Cluster
from tests.exhaustive.controller import Memory, blank_memory, in_order
from tests.exhaustive.documents import remembered
from tests.exhaustive.judge import NO_RUNAWAY, Excuses
from tests.exhaustive.rest import check_at_rest
from tests.simulation.objects import Violation, require

TICK = 10  # Time moves only towards a wake-up, and in whole ticks: a timer may be late.
HORIZON = START + 600
GATHERING_SECONDS = 1  # A controller that will wake so soon is not yet at rest.
_TIMEOUT = 504


class OldView(NamedTuple):
    """What a cache held at some earlier moment."""

    of: str  # "Job" or "pods"
    content: object


class World(NamedTuple):
    cluster: Cluster
    memory: Memory
    sending: tuple = ()  # The last sync's writes. They land in any order, before the next sync.
    late: tuple = ()  # Writes that nobody waits for. They land at any time, or never.
    lagging: tuple = ()  # The controller's caches that have stopped. They miss its own writes too.
    rival_view: OldView | None = None  # What a second controller, with no memory, will act on.
    excuses: Excuses = Excuses(0)


def first_world(case, failures):
    return World(events.first_cluster(case, failures), blank_memory())


def judged_more_strictly(world):
    """The same world with fewer excuses. If that keeps the promises, so does this."""
    return [(*world[:-1], fewer) for fewer in _fewer(world.excuses)]


@remembered
def _fewer(excuses):
    return {excuses & ~dropped for dropped in (*Excuses, excuses)} - {excuses}


def steps_from(world):
    if world.sending:
        for write in world.sending:
            yield _delivery(world, write)
    else:
        yield from _next_sync(world)
    for write in world.late:
        after, _ = _land(world, write)
        yield ("lands late", write), after._replace(late=_without(after.late, write))
    for happenings in events.outside_events(world.cluster):
        for text, cluster in happenings:
            yield (text,), _moved_on(world, cluster, world.memory, world.sending)
    for view in world.lagging:
        rest = _without(world.lagging, view)
        yield (f"the controller's view of the {view.of} catches up",), world._replace(lagging=rest)
    if world.rival_view:
        yield _rival_sync(world)


def crash_in(world):
    """A crash costs no fault, since it mostly leads to a world that is known already."""
    excuses = world.excuses | _forgetful(world.cluster.case)
    crashed = World(world.cluster, blank_memory(), (), *world[3:-1], excuses)
    return [(("the controller CRASHES and restarts",), crashed)]


@remembered
def _forgetful(case):
    """Lost memory excuses nothing unless the ledger is lost too, so no other world records it."""
    return Excuses.FORGETFUL if events.tampers_with_ledger(case) else Excuses(0)


def faults_in(world):
    for write in world.sending:
        yield from _request_faults(world, write)
    cluster, stale = world.cluster, world.excuses | Excuses.OUT_OF_DATE
    for view in (OldView("Job", cluster.job), OldView("pods", cluster.pods)):
        if all(each.of != view.of for each in world.lagging):
            lagging = tuple(sorted([*world.lagging, view], key=lambda each: each.of))
            behind = world._replace(lagging=lagging, excuses=stale)
            yield (f"FAULT: the controller's view of the {view.of} stops",), behind
        if not world.rival_view:
            rival = world._replace(rival_view=view, excuses=stale | _forgetful(cluster.case))
            yield (f"FAULT: a second controller's view of the {view.of} stops",), rival


def _next_sync(world):
    cluster = world.cluster
    writes, wake_after, memory = _sync(cluster, world.lagging, world.memory)
    if writes or memory is not world.memory:
        yield ("sync", *writes), _moved_on(world, cluster, memory, writes)
        return
    if not world.lagging and (wake_after is None or wake_after > GATHERING_SECONDS):
        check_at_rest(cluster, wake_after is not None)
    if wake_after is not None:
        later = cluster.now + TICK * math.ceil(wake_after / TICK)
        require(later < HORIZON or world.lagging, NO_RUNAWAY, "the Job goes on for ever")
        if later < HORIZON:
            yield ("time passes",), world._replace(cluster=events.at(cluster, later))


def _sync(cluster, old_views, memory):
    job, pods = cluster.job, cluster.pods
    for view in old_views:
        job, pods = (view.content, pods) if view.of == "Job" else (job, view.content)
    return controller.sync(job, pods, cluster.now, memory)


def _rival_sync(world):
    writes = _sync(world.cluster, [world.rival_view], blank_memory()).writes
    late = _still_possible(world.cluster, in_order([*world.late, *writes]))
    return ("a second controller syncs once", *writes), world._replace(rival_view=None, late=late)


def _delivery(world, write):
    after, code = _land(world, write)
    holder = world.cluster.pod(write.request.name) if code else None
    memory = controller.after_reply(world.memory, write, code, holder, world.cluster.now)
    after = World(after.cluster, memory, _without(after.sending, write), *after[3:])
    return (f"refused with {code}" if code else "lands", write), after


def _request_faults(world, write):
    memory = controller.after_reply(world.memory, write, _TIMEOUT, None, world.cluster.now)
    dropped = world._replace(memory=memory, sending=_without(world.sending, write))
    yield ("FAULT: is dropped", write), dropped
    yield ("FAULT: lands, but its reply is lost", write), _land(dropped, write)[0]
    late, excuses = in_order([*world.late, write]), world.excuses | Excuses.OUT_OF_DATE
    yield ("FAULT: times out on its way", write), dropped._replace(late=late, excuses=excuses)


def _land(world, write):
    try:
        cluster, code = events.land(world.cluster, write, world.excuses)
    except Violation as violation:
        violation.write = write
        raise
    return _moved_on(world, cluster, world.memory, world.sending), code


def _moved_on(world, cluster, memory, sending):
    late = world.late and _still_possible(cluster, world.late)
    return World(cluster, memory, sending and _still_possible(cluster, sending), late, *world[4:])


@remembered
def _still_possible(cluster, writes):
    """Without those that can only be refused. A name can come free, but no version comes back."""
    return tuple(
        write
        for write in writes
        if write.request.verb == "create"
        or not server.refusal(write.request, events.target_of(cluster, write.request))
    )


def _without(items, item):
    return tuple([each for each in items if each is not item])
