"""One run: a storm of faults, then convergence, then silence, then the end of all memory."""

import asyncio
import gc
import logging
import math
from collections import Counter, deque
from contextlib import AsyncExitStack, ExitStack, contextmanager
from functools import cache
from pprint import pformat
from unittest.mock import patch

from attrs import frozen

import jobcore
from jobcore import BATCH_JOB, JOB, PODS, BackendWrapper, Controller, Policy
from jobcore.controller import pacing
from jobcore.model import ledger
from jobcore.runtime import EventRecorder, LeaderElector
from jobcore_fake import FakeBackend, FakeCluster, Timeline
from jobcore_fake.faults import Chaos
from jobcore_fake.faults.values import DISTURBANCES
from tests.simulation.objects import Violation, is_tracked, require
from tests.simulation.oracle import Oracle
from tests.simulation.retries import RetryWitness
from tests.simulation.scenario import Scenario, from_seed
from tests.simulation.users import NAMESPACE, Users

LEASE = {"lease_duration": 45, "renew_deadline": 30, "retry_period": 20}
# A silent watch is given up within 195 s, and a failed sync is retried within 60 s.
RECOVERY_SECONDS = 300
CONVERGENCE_SECONDS = 6 * 3600  # Over the 10-minute delay for each failure that a seed can hold.
# Nothing announces the deletion of another instance's Job, so its pods are released this late.
FOREIGN_RECHECK_SECONDS = 30
SILENCE_SECONDS = 700
MOST_FAULTS = 50
MOST_PODS_AFTER_STORM = 300  # Far more than any seed needs. It ends an endless run early.
TURNS_PER_INSTANT = 5000
OBJECTS_BETWEEN_COLLECTIONS = 50_000
CRASHED = "the process has crashed"
_CONTAINERS = dict, list, tuple, set, frozenset, deque
# None of these hides a change from a running controller, or lets a write land late.
_PLAIN = {"conflict", "throttled", "server_error", "quota", "crash_before", "crash_after"}


@frozen
class Result:
    scenario: Scenario
    violation: Exception | None
    reached: Counter
    timeline: Timeline
    jobs: list

    @property
    def excuses(self):
        return sum((job.excuses for job in self.jobs), Counter())

    def report(self):
        seed = self.scenario.seed
        return (
            f"{pformat(self.scenario)}\n{self.timeline}\n"
            f"seed {seed}: {self.violation or 'passed'}\n"
            f"replay it with: python -m tests.simulation --seed {seed}"
        )


def simulate(scenario):
    # Not asyncio.run, whose debug mode and signal handler would depend on the caller.
    runner = asyncio.Runner(debug=False, loop_factory=asyncio.new_event_loop)
    with runner, ExitStack() as patches:
        if scenario.busy:
            patches.enter_context(patch.object(pacing, "QUIET_PODS", 0))
        if scenario.caps:
            patches.enter_context(patch.multiple(ledger, **scenario.caps))
        return runner.run(_Run(scenario).play())


def try_seed(seed):
    """What was broken, what was reached, and what was excused. No seed can end a long run."""
    try:
        result = simulate(from_seed(seed))
    except Exception as error:
        return seed, f"the run itself failed: {error!r}", (), {}
    broken = result.violation and (str(result.violation) or repr(result.violation))
    return seed, broken, tuple(result.reached), result.excuses


def collect_seldom():
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)


class _Run:
    def __init__(self, scenario):
        self.scenario = scenario
        self.kind = BATCH_JOB if scenario.custom else JOB
        self.cluster = cluster = FakeCluster(
            seed=scenario.seed, controller=False, nodes=scenario.nodes
        )
        self.clock = cluster.clock
        self.clock._probe._max_turns = TURNS_PER_INSTANT
        self.oracle = Oracle(cluster, self.kind.resource, scenario, self.is_sharp)
        backend = FakeBackend(self.oracle, copy=False)
        self.chaos = Chaos(cluster, seed=scenario.seed, backend=backend)
        self.users = Users(cluster, self.kind.resource, scenario)
        self.controllers = []
        self.most_pods = math.inf

    async def play(self):
        oracle = self.oracle
        with oracle.judging(), _logged_bugs(oracle):
            async with self.cluster, self.chaos:
                await self.storm()
                await self.convergence()
                await self.silence()
                await self.oblivion()
        oracle.reached.update(injection.fault for injection in self.chaos.injected)
        timeline, jobs = self.cluster.timeline, list(oracle.jobs.values())
        oracle.reached["small caps"] = int(bool(self.scenario.caps))
        oracle.reached.update(f"past {cap}" for job in jobs for cap in job.caps_passed)
        oracle.reached["past a cap"] = sum(bool(job.caps_passed) for job in jobs)
        return Result(self.scenario, oracle.violation, +oracle.reached, timeline, jobs)

    async def storm(self):
        for _ in range(self.scenario.replicas):
            self.chaos.start(self.replica)
        await self.clock.settle()
        self.chaos.faults = self.scenario.faults
        for fault, writes in self.scenario.once:
            self.chaos.once(fault, skip=writes, seconds=3)
        self.users.submit()
        await self.run_to(self.scenario.storm, lambda: len(self.chaos.injected) > MOST_FAULTS)

    async def convergence(self):
        self.cluster.timeline.note("the faults stop")
        self.chaos.calm()
        self.users.repair()
        self.most_pods = self.pods_so_far() + MOST_PODS_AFTER_STORM
        limit = self.clock.monotonic() + CONVERGENCE_SECONDS
        await self.run_to(self.recovered_at())
        if self.scenario.neighbour:
            await self.run_to(self.clock.monotonic() + FOREIGN_RECHECK_SECONDS)
        while await self.step() or self.users.collect_pods_of_dead_nodes():
            require(self.clock.monotonic() < limit, "converges", "the cluster is still busy")
        unfinished = [
            job.name for job in self.oracle.jobs.values() if not (job.finished or job.gone)
        ]
        require(not unfinished, "converges", f"nothing more happens, and {unfinished} go on")
        pods = [pod for pod in self.cluster.api.objects(PODS) if not self.oracle.is_foreign(pod)]
        held = [pod["metadata"]["name"] for pod in pods if is_tracked(pod)]
        require(not held, "finalizers go", f"{held} keep the finalizer")

    async def silence(self):
        writes = self.oracle.writes
        # Only background timers are left. Most of the cost of waiting is the renewal of watches.
        in_full = self.scenario.seed % 4 == 0 and not self.scenario.elect
        await self.clock.advance(SILENCE_SECONDS / (1 if in_full else 10))
        require(self.oracle.writes == writes, "silence", "the controller goes on writing")

    async def oblivion(self):
        self.users.delete_everything()
        await self.run_to(self.clock.monotonic() + 31)
        require(not self.cluster.api.objects(PODS), "finalizers go", "pods outlive their Jobs")
        require(self.controllers, "converges", "no controller is running")
        for controller in self.controllers:
            holder = _holder_of(self.oracle.uids(), controller)
            require(not holder, "memory is freed", f"a deleted object is still known to {holder}")

    async def replica(self, backend):
        skews = self.scenario.controller_skews
        skew = skews[self.oracle.reached["start"] % len(skews)]
        self.oracle.reached["start"] += 1
        witness = RetryWitness(backend.clock, self.oracle, skew)
        async with AsyncExitStack() as stack:
            if self.scenario.elect:
                name = f"replica-{self.oracle.reached['candidate']}"
                self.oracle.reached["candidate"] += 1
                elector = LeaderElector(backend, NAMESPACE, "lease", identity=name, **LEASE)
                backend = (await stack.enter_async_context(elector)).backend
            controller = Controller(
                BackendWrapper(backend, clock=witness),
                kind=self.kind,
                policy=Policy().overridden_by(self.scenario.defaults.annotations()),
                workers=2,
                metrics=witness,
                sync=self.sync,
            )
            await stack.enter_async_context(controller)
            self.controllers.append(controller)
            stack.callback(self.controllers.remove, controller)
            await controller.run_forever()

    def sync(self, state):
        actions = jobcore.sync_job(state)  # Looked up each time, since a bug may be planted in it.
        self.oracle.on_sync(state, actions)
        return actions

    async def run_to(self, time, enough=lambda: False):
        self.clock.call_later(time - self.clock.monotonic(), lambda: None)
        while self.clock.monotonic() < time - 1e-5 and not enough():
            await self.step()

    async def step(self):
        await self.clock.settle()
        if self.clock.monotonic() >= self.recovered_at() - 1e-5:
            self.oracle.check_at_rest()
        if self.oracle.violation:
            raise self.oracle.violation
        require(self.pods_so_far() <= self.most_pods, "converges", "new pods keep coming")
        return await self.clock.step()

    def pods_so_far(self):
        return sum(len(job.pods) for job in self.oracle.jobs.values())

    def recovered_at(self):
        return max(map(_worn_off_at, self.chaos.injected), default=0)

    def is_sharp(self):
        return all(
            each.fault in _PLAIN or each.fault in DISTURBANCES for each in self.chaos.injected
        )


def _worn_off_at(injection):
    if injection.fault in DISTURBANCES:
        return 0
    return injection.time + injection.seconds + RECOVERY_SECONDS


def _holder_of(uids, controller):
    """The path by which the controller's own objects still reach one of the UIDs, if any does."""
    pending, seen = [(controller, "")], set()
    while pending:
        obj, path = pending.pop()
        if isinstance(obj, str):
            if obj in uids:
                return path
        elif id(obj) not in seen and _is_controllers_own(type(obj)):
            seen.add(id(obj))
            path = f"{path}/{type(obj).__name__}"
            keys = obj if isinstance(obj, dict) else ()  # The collector skips keys that are texts.
            pending += [(each, path) for each in (*gc.get_referents(obj), *keys)]
    return None


@cache
def _is_controllers_own(kind):
    if kind is EventRecorder:  # It keeps a bounded number of the latest events.
        return False
    return issubclass(kind, _CONTAINERS) or kind.__module__.startswith("jobcore.")


@contextmanager
def _logged_bugs(oracle):
    """The controller survives its own bugs, and logs them with a traceback."""

    class Handler(logging.Handler):
        def emit(self, record):
            # A crash cancels a process's tasks one by one, and a later one may see that.
            if record.exc_info and CRASHED not in str(record.exc_info[1]):
                with oracle.judging():
                    raise Violation("no exception", self.format(record))

    logger, handler = logging.getLogger("jobcore"), Handler()
    logger.addHandler(handler)
    propagated, logger.propagate = logger.propagate, False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = propagated
