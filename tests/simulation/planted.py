"""Bugs to plant in the product, each with the promises by which the simulation may catch it."""

import sys
from random import Random

from attrs import evolve

from jobcore import (
    CreatePod,
    DeletePod,
    DismissPod,
    ReleasePod,
    StopPod,
    WakeAfter,
    WriteStatus,
    sync_job,
    to_request,
)
from jobcore.controller.server_time import ServerTime
from jobcore.controller.syncer import JobSyncer
from jobcore.model.ledger import Ledger
from jobcore.runtime import WorkQueue
from tests.simulation.sync_rules import ONE_ENDING, ONLY_SURPLUS
from tests.simulation.vandals import FLOODS, LEDGER_ATTACKS

BUGS = {}


def bug(*promises, needs=lambda scenario: True):
    """`needs` picks out the scenarios that can show the bug, to save trying the others."""

    def register(plant):
        BUGS[plant.__name__] = plant, promises, needs
        return plant

    return register


def _replace_everywhere(monkeypatch, function, altered):
    for name, module in list(sys.modules.items()):
        if name.split(".")[0] == "jobcore" and vars(module).get(function.__name__) is function:
            monkeypatch.setattr(module, function.__name__, altered)


def alter_actions(monkeypatch, alter):
    _replace_everywhere(monkeypatch, sync_job, lambda state: alter(state, sync_job(state)))


def alter_state(monkeypatch, alter):
    _replace_everywhere(monkeypatch, sync_job, lambda s: sync_job(alter(s) if s.job else s))


def alter_policy(monkeypatch, **changes):
    def alter(state):
        return evolve(state, job=evolve(state.job, policy=evolve(state.job.policy, **changes)))

    alter_state(monkeypatch, alter)


def _alter_bodies(monkeypatch, kind, alter):
    def altered(action):
        request = to_request(action)
        return evolve(request, body=alter(request.body)) if isinstance(action, kind) else request

    _replace_everywhere(monkeypatch, to_request, altered)


def _live_pods(state):
    return [pod for pod in state.pods if pod.live and state.job.owns(pod)]


def _without_version(body):
    key = "preconditions" if "preconditions" in body else "metadata"
    return {**body, key: {k: v for k, v in body[key].items() if k != "resourceVersion"}}


@bug("none missed")
def release_before_record(monkeypatch):
    """The release follows the status write in one batch, so only a fault can part them."""

    def alter(state, actions):
        stated = [action.status for action in actions if isinstance(action, WriteStatus)]
        recorded = {uid for s in stated for uid in (*s.uncounted_succeeded, *s.uncounted_failed)}
        early = [
            ReleasePod(p) for p in state.pods if p.uid in recorded and p.finished and p.tracked
        ]
        return (*actions, *early)

    alter_actions(monkeypatch, alter)


@bug("counted once", "none missed", "final", "valid writes")
def status_write_without_precondition(monkeypatch):
    # The server demands a version for a custom resource, which would give the bug away too easily.
    _alter_bodies(
        monkeypatch,
        WriteStatus,
        lambda body: _without_version(body) if body["kind"] == "Job" else body,
    )


@bug("no runaway")
def generated_names(monkeypatch):
    def renamed(state, create):
        random = Random(repr((create.name, state.now, state.writes)))
        name = create.name[:-5] + "".join(random.choices("bcdfghjklmnpqrstvwxz", k=5))
        metadata = {**create.manifest["metadata"], "name": name}
        return evolve(create, name=name, manifest={**create.manifest, "metadata": metadata})

    alter_actions(
        monkeypatch,
        lambda state, actions: [
            renamed(state, a) if isinstance(a, CreatePod) else a for a in actions
        ],
    )


@bug("converges")
def lost_wake_up(monkeypatch):
    """A sync with nothing else to do forgets to set its timer again."""
    alter_actions(
        monkeypatch, lambda _, actions: () if [*map(type, actions)] == [WakeAfter] else actions
    )


@bug("API backoff")
def immediate_enqueue_forgets(monkeypatch):
    add = WorkQueue.add

    def forgetting(queue, key):
        queue.forget(key)
        add(queue, key)

    def ring(queue, key):
        queue.cancel_timer(key)
        add(queue, key)

    monkeypatch.setattr(WorkQueue, "add", forgetting)
    monkeypatch.setattr(WorkQueue, "_on_timer", ring)


def _deletes_late(scenario):
    job, faults = scenario.jobs[0], scenario.faults
    fails_soon = job.spec.get("backoffLimit") == 0 or "activeDeadlineSeconds" in job.spec
    return (
        fails_soon and job.settings.on_failure == "Delete" and faults.slow_write + faults.watch_lag
    )


@bug("evidence kept", needs=_deletes_late)
def delete_without_precondition(monkeypatch):
    _alter_bodies(monkeypatch, DeletePod, _without_version)


@bug("none missed")
def dismissal_without_precondition(monkeypatch):
    _alter_bodies(monkeypatch, DismissPod, _without_version)


def _is_resized(scenario):
    return scenario.faults.edit_spec >= 0.05 and scenario.jobs[0].spec["parallelism"] > 1


@bug(ONLY_SURPLUS, needs=_is_resized)
def scale_down_dismisses_a_pod_too_many(monkeypatch):
    def alter(state, actions):
        surplus = {each.pod.uid for each in actions if isinstance(each, DismissPod)}
        if not surplus or state.job.status.verdict:
            return actions
        kept = [pod for pod in _live_pods(state) if pod.uid not in surplus]
        return (*actions, *map(DismissPod, kept[:1]))

    alter_actions(monkeypatch, alter)


@bug(ONLY_SURPLUS, needs=lambda scenario: scenario.jobs[0].spec.get("suspend"))
def first_pods_after_a_resume_are_dismissed(monkeypatch):
    def alter(state, actions):
        suspended = state.job and state.job.status.condition("Suspended", "False")
        if not suspended or state.job.spec.suspend or state.job.status.verdict:
            return actions
        return (*actions, *(DismissPod(pod) for pod in _live_pods(state) if pod.ordinal in (0, 1)))

    alter_actions(monkeypatch, alter)


@bug(ONLY_SURPLUS, needs=_is_resized)
def scale_down_keeps_an_index_that_is_out_of_range(monkeypatch):
    """The number of dismissals is right, and the choice of pod is wrong."""

    def alter(state, actions):
        surplus = [each for each in actions if isinstance(each, DismissPod)]
        if not (surplus and state.job.spec.indexed):
            return actions
        lowest = sorted(_live_pods(state), key=lambda pod: pod.index or 0)[: len(surplus)]
        return (*(each for each in actions if each not in surplus), *map(DismissPod, lowest))

    alter_actions(monkeypatch, alter)


@bug("no runaway", needs=_is_resized)
def scale_down_is_ignored(monkeypatch):
    """New pods fill the highest parallelism that the Job has had, though none is kept."""
    widest = {}

    def alter(state, actions):
        if not (job := state.job):
            return actions
        width = widest[job.uid] = max(widest.get(job.uid, 0), job.spec.parallelism)
        wider = sync_job(evolve(state, job=evolve(job, spec=evolve(job.spec, parallelism=width))))
        return (*actions, *(a for a in wider if isinstance(a, CreatePod) and a not in actions))

    alter_actions(monkeypatch, alter)


@bug(ONE_ENDING, needs=lambda scenario: scenario.faults.edit_spec)
def dismissed_pods_are_stopped_too(monkeypatch):
    def alter(state, actions):
        surplus = [each.pod for each in actions if isinstance(each, DismissPod)]
        return (*actions, *(StopPod(pod, "it was surplus", state.now) for pod in surplus))

    alter_actions(monkeypatch, alter)


@bug("evidence kept")
def stop_deletes(monkeypatch):
    alter_actions(
        monkeypatch,
        lambda _, actions: [DeletePod(a.pod) if isinstance(a, StopPod) else a for a in actions],
    )


@bug("retry delay", needs=lambda s: s.jobs[0].spec["parallelism"] == 1 and s.faults.crash_after)
def failures_not_in_the_ledger(monkeypatch):
    dump = Ledger.dump
    monkeypatch.setattr(
        Ledger, "dump", lambda ledger, uid: dump(evolve(ledger, streak=min(1, ledger.streak)), uid)
    )


@bug("finalizers go")
def orphans_are_kept(monkeypatch):
    alter_actions(monkeypatch, lambda state, actions: actions if state.job else ())


@bug("no runaway", needs=lambda scenario: scenario.jobs[0].vandal in FLOODS)
def replacements_are_not_limited(monkeypatch):
    alter_state(monkeypatch, lambda s: evolve(s, writes=evolve(s.writes, recent_pods=())))


@bug(
    *("retry delay", "no runaway", "counted once"),
    needs=lambda scenario: scenario.is_steady and scenario.jobs[0].vandal in LEDGER_ATTACKS,
)
def stored_ledger_is_believed(monkeypatch):
    alter_state(monkeypatch, lambda s: evolve(s, writes=evolve(s.writes, ledger=None)))


@bug("valid writes", needs=lambda scenario: scenario.jobs[0].ledger_room is not None)
def ledger_always_fits(monkeypatch):
    alter_state(monkeypatch, lambda s: evolve(s, job=evolve(s.job, ledger_room=2**16)))


@bug("retry delay", needs=lambda scenario: scenario.controller_skews == (600,))
def own_clock_is_believed(monkeypatch):
    monkeypatch.setattr(ServerTime, "now", lambda time: time._clock.now())


@bug("memory is freed")
def deleted_jobs_are_remembered(monkeypatch):
    monkeypatch.setattr(JobSyncer, "_forget", lambda *_: None)


def _with(setting):
    return lambda scenario: getattr(scenario.jobs[0].settings, setting) not in (None, False)


@bug("lost pods", needs=_with("terminating_timeout"))
def no_pod_is_lost(monkeypatch):
    alter_policy(monkeypatch, terminating_timeout=None)


def _may_ignore_nothing(scenario):
    settings = scenario.jobs[0].settings
    return settings.max_ignored_failures == 0 and "Ignore" in (settings.failure_rules or "")


@bug("ignoring ends", needs=_may_ignore_nothing)
def ignoring_never_ends(monkeypatch):
    alter_policy(monkeypatch, max_ignored_failures=None)


@bug("memory grows", needs=_with("oom_memory_factor"))
def memory_never_grows(monkeypatch):
    alter_policy(monkeypatch, oom_memory_factor=None, oom_memory_max=None)


@bug("failed nodes", needs=_with("avoid_failed_nodes"))
def no_node_is_avoided(monkeypatch):
    alter_policy(monkeypatch, avoid_failed_nodes=False)


@bug("hands off", needs=_with("ttl_after_success"))
def success_expires_at_once(monkeypatch):
    alter_policy(monkeypatch, ttl_after_success=0)
