"""Tools that fight a Job for as long as the storm lasts, and answer each of its moves."""

from contextlib import suppress

from jobcore import JOBS, PODS, ApiError
from tests.simulation.objects import LEDGER, ledger_text, owner_name

FLOODS = ("strip_labels", "evict", "erase")
LEDGER_ATTACKS = ("strip_ledger", "reapply_ledger")
FLOOD_SECONDS = 8
_REACTION_SECONDS = 0.02
_MOST_LEDGER_ATTACKS = 12


class Vandal:
    def __init__(self, cluster, resource, name, act):
        self._api, self._clock, self._note = cluster.api, cluster.clock, cluster.timeline.note
        self._resource, self._name, self._act = resource, name, act
        self._export = None
        self._attacks = 0
        self._stopped = False
        if act in FLOODS:
            self._api.subscribe(PODS, self._on_pod)
            self._clock.call_later(FLOOD_SECONDS, self.stop)
        else:
            self._api.subscribe(resource, self._on_job)

    def stop(self):
        self._stopped = True

    def _on_pod(self, _, __, old, new):
        if old is None and owner_name(new) == self._name:
            self._react(new)

    def _on_job(self, _, __, old, new):
        if new is None or new["metadata"]["name"] != self._name:
            return
        if self._act == "reapply_ledger":
            self._export = self._export or ledger_text(new)
        if ledger_text(new) != self._export and self._attacks < _MOST_LEDGER_ATTACKS:
            self._attacks += 1
            self._react(new)

    def _react(self, obj):
        def act():
            if not self._stopped:
                self._note(f"vandal: {self._act} on {obj['metadata']['name']}")
                with suppress(ApiError):
                    getattr(self, f"_{self._act}")(meta["namespace"], meta["name"])

        meta = obj["metadata"]
        self._clock.call_later(_REACTION_SECONDS, act)

    def _strip_labels(self, *pod):
        self._api.patch(PODS, *pod, {"metadata": {"labels": None}})

    def _evict(self, *pod):
        self._api.evict(*pod)

    def _erase(self, *pod):
        self._api.patch(PODS, *pod, {"metadata": {"finalizers": None}})
        self._api.delete(PODS, *pod, {"gracePeriodSeconds": 0})

    def _reapply_ledger(self, *job):
        if self._resource == JOBS:
            self._api.patch(JOBS, *job, {"metadata": {"annotations": {LEDGER: self._export}}})
        else:
            patch = {"status": {"ledger": self._export}}
            self._api.patch(self._resource, *job, patch, subresource="status")

    _strip_ledger = _reapply_ledger  # With no export.
