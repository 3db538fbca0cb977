"""One state of the search, and every step that can follow it.

A step is a label and the next world. A label is a text, and then the writes that it is about.
"""

import math
from typing import NamedTuple

from tests.exhaustive import controller, events, server
from tests.exhaustive.cluster import START, Cluster
from tests.exhaustive.controller import Mind, blank_mind, in_order
from tests.exhaustive.documents import remembered
from tests.exhaustive.judge import NO_RUNAWAY, Excuses, sync_decided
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
    mind: Mind
    sending: tuple = ()  # The last sync's writes. They land in any order, before the next sync.
    late: tuple = ()  # Writes that nobody waits for. They land at any time, or never.
    lagging: tuple = ()  # The controller's caches that have stopped. They miss its own writes too.
    rival_view: OldView | None = None  # What a second controller, with no memory, will act on.
    excuses: Excuses = Excuses(0)


def first_world(case, failures):
    return World(events.first_cluster(case, failures), blank_mind())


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
        after = _moved_on(world, _land(world, write)[0], world.mind, world.sending)
        yield ("lands late", write), after._replace(late=_without(after.late, write))
    for happenings in events.outside_events(world.cluster):
        for text, cluster in happenings:
            yield (text,), _moved_on(world, cluster, world.mind, world.sending)
    for view in world.lagging:
        rest = _without(world.lagging, view)
        yield (f"the controller's view of the {view.of} catches up",), world._replace(lagging=rest)
    if world.rival_view:
        yield _rival_sync(world)


def crash_in(world):
    """A crash costs no fault, since it mostly leads to a world that is known already."""
    crashed = World(world.cluster, blank_mind(), (), *world[3:])
    return [(("the controller CRASHES and restarts",), _forgetting(crashed))]


def _forgetting(world):
    """Lost memory excuses nothing unless the ledger is lost too, so no other world records it."""
    if events.tampers_with_ledger(world.cluster.case):
        return world._replace(excuses=world.excuses | Excuses.FORGETFUL)
    return world


def faults_in(world):
    for write in world.sending:
        yield from _request_faults(world, write)
    cluster, stale = world.cluster, world.excuses | Excuses.OUT_OF_DATE
    for view in (OldView("Job", cluster.job), OldView("pods", cluster.pods)):
        if all(each.of != view.of for each in world.lagging):
            lagging = tuple(sorted([*world.lagging, view], key=lambda each: each.of))
            behind = world._replace(lagging=lagging, excuses=stale)
            yield (f"FAULT: the controller's view of the {view.of} stops",), _forgetting(behind)
        if not world.rival_view:
            rival = world._replace(rival_view=view, excuses=stale)
            yield (f"FAULT: a second controller's view of the {view.of} stops",), _forgetting(rival)


def _next_sync(world):
    cluster = world.cluster
    writes, wake_after, mind = _sync(cluster, world.lagging, world.mind)
    after = _moved_on(world, cluster, mind, writes)
    if writes or after.mind is not world.mind:
        yield ("sync", *writes), after
        return
    if not world.lagging and (wake_after is None or wake_after > GATHERING_SECONDS):
        check_at_rest(cluster, wake_after is not None)
    if wake_after is not None:
        later = cluster.now + TICK * math.ceil(wake_after / TICK)
        require(later < HORIZON or world.lagging, NO_RUNAWAY, "the Job goes on for ever")
        if later < HORIZON:
            yield ("time passes",), world._replace(cluster=events.at(cluster, later))


def _sync(cluster, old_views, mind):
    job, pods = cluster.job, cluster.pods
    for view in old_views:
        job, pods = (view.content, pods) if view.of == "Job" else (job, view.content)
    sync = controller.sync(job, pods, cluster.now, mind)
    if job and sync.writes:
        sync_decided(cluster, job, pods, sync.writes)
    return sync


def _rival_sync(world):
    writes = _sync(world.cluster, [world.rival_view], blank_mind()).writes
    late = _still_possible(world.cluster, in_order([*world.late, *writes]))
    return ("a second controller syncs once", *writes), world._replace(rival_view=None, late=late)


def _delivery(world, write):
    cluster, code = _land(world, write)
    request = write.request
    telling = request.verb == ("create" if code else "update_status")
    obj = events.target_of(cluster, request) if telling else None
    mind = controller.with_reply(world.mind, write, code or 200, obj)
    after = _moved_on(world, cluster, mind, _without(world.sending, write))
    return (f"refused with {code}" if code else "lands", write), after


def _request_faults(world, write):
    mind = controller.with_reply(world.mind, write, _TIMEOUT, None)
    rest = _without(world.sending, write)
    dropped = _moved_on(world, world.cluster, mind, rest)
    yield ("FAULT: is dropped", write), dropped
    landed = _moved_on(world, _land(world, write)[0], mind, rest)
    yield ("FAULT: lands, but its reply is lost", write), _forgetting(landed)
    late, excuses = in_order([*world.late, write]), world.excuses | Excuses.OUT_OF_DATE
    delayed = dropped._replace(late=late, excuses=excuses)
    yield ("FAULT: times out on its way", write), _forgetting(delayed)


def _land(world, write):
    try:
        return events.land(world.cluster, write, world.excuses)
    except Violation as violation:
        violation.write = write
        raise


def _moved_on(world, cluster, mind, sending):
    late = world.late and _still_possible(cluster, world.late)
    sending = sending and _still_possible(cluster, sending)
    if mind.state and not sending:
        mind = controller.after_last_reply(mind)
    return World(cluster, mind, sending, late, *world[4:])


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
