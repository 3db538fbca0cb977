"""Bugs to plant in the product, each with the promises by which the simulation may catch it."""

from random import Random

from attrs import evolve

import jobcore.controller.batch
import jobcore.controller.syncer
from jobcore import (
    CreatePod,
    DeletePod,
    DismissPod,
    ReleasePod,
    StopPod,
    WakeAfter,
    WriteStatus,
)
from jobcore.model.ledger import Ledger
from jobcore.runtime import WorkQueue

BUGS = {}


def bug(*promises):
    def register(plant):
        BUGS[plant.__name__] = plant, promises
        return plant

    return register


def _alter_actions(monkeypatch, alter):
    sync_job = jobcore.controller.syncer.sync_job
    monkeypatch.setattr(
        jobcore.controller.syncer, "sync_job", lambda state: alter(state, sync_job(state))
    )


def _alter_bodies(monkeypatch, kind, alter):
    to_request = jobcore.controller.batch.to_request

    def altered(action):
        request = to_request(action)
        return evolve(request, body=alter(request.body)) if isinstance(action, kind) else request

    monkeypatch.setattr(jobcore.controller.batch, "to_request", altered)


def _without_version(body):
    key = "preconditions" if "preconditions" in body else "metadata"
    return {**body, key: {k: v for k, v in body[key].items() if k != "resourceVersion"}}


@bug("none missed")
def release_before_record(monkeypatch):
    """The release follows the status write in one batch, so only a fault can part them."""

    def alter(state, actions):
        if not (actions and isinstance(actions[0], WriteStatus)):
            return actions
        recorded = (*actions[0].status.uncounted_succeeded, *actions[0].status.uncounted_failed)
        early = [
            ReleasePod(p) for p in state.pods if p.uid in recorded and p.finished and p.tracked
        ]
        return (actions[0], *early, *actions[1:])

    _alter_actions(monkeypatch, alter)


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

    _alter_actions(
        monkeypatch,
        lambda _, actions: [renamed(a) if isinstance(a, CreatePod) else a for a in actions],
    )


@bug("converges")
def lost_wake_up(monkeypatch):
    """A sync with nothing else to do forgets to set its timer again."""
    _alter_actions(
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
    _alter_actions(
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
    _alter_actions(monkeypatch, lambda state, actions: actions if state.job else ())
