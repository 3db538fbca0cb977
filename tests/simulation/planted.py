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
from jobcore.model.ledger import Ledger
from jobcore.runtime import WorkQueue

BUGS = {}


def bug(*promises):
    def register(plant):
        BUGS[plant.__name__] = plant, promises
        return plant

    return register


def _replace_everywhere(monkeypatch, function, altered):
    for name, module in list(sys.modules.items()):
        if name.split(".")[0] == "jobcore" and vars(module).get(function.__name__) is function:
            monkeypatch.setattr(module, function.__name__, altered)


def alter_actions(monkeypatch, alter):
    _replace_everywhere(monkeypatch, sync_job, lambda state: alter(state, sync_job(state)))


def _alter_bodies(monkeypatch, kind, alter):
    def altered(action):
        request = to_request(action)
        return evolve(request, body=alter(request.body)) if isinstance(action, kind) else request

    _replace_everywhere(monkeypatch, to_request, altered)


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
    random = Random(0)

    def renamed(create):
        name = create.name[:-5] + "".join(random.choices("bcdfghjklmnpqrstvwxz", k=5))
        metadata = {**create.manifest["metadata"], "name": name}
        return evolve(create, name=name, manifest={**create.manifest, "metadata": metadata})

    alter_actions(
        monkeypatch,
        lambda _, actions: [renamed(a) if isinstance(a, CreatePod) else a for a in actions],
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
    monkeypatch.setattr(WorkQueue, "_ring", ring)


@bug("evidence kept")
def delete_without_precondition(monkeypatch):
    _alter_bodies(monkeypatch, DeletePod, _without_version)


@bug("none missed")
def dismissal_without_precondition(monkeypatch):
    _alter_bodies(monkeypatch, DismissPod, _without_version)


@bug("evidence kept")
def stop_deletes(monkeypatch):
    alter_actions(
        monkeypatch,
        lambda _, actions: [DeletePod(a.pod) if isinstance(a, StopPod) else a for a in actions],
    )


@bug("retry delay")
def failures_not_in_the_ledger(monkeypatch):
    dump = Ledger.dump
    monkeypatch.setattr(
        Ledger, "dump", lambda ledger, uid: dump(evolve(ledger, streak=min(1, ledger.streak)), uid)
    )


@bug("finalizers go")
def orphans_are_kept(monkeypatch):
    alter_actions(monkeypatch, lambda state, actions: actions if state.job else ())
