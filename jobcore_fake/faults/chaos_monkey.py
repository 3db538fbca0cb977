"""What other people and controllers do to Jobs and pods, behind their controller's back."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from jobcore import JOBS, PODS, ApiError, JobKind, JobStatus, Json, Resource
from jobcore.clock import Timer
from jobcore.model import keys
from jobcore_fake.api import ApiServer
from jobcore_fake.faults.schedule import FaultSchedule
from jobcore_fake.faults.values import DISTURBANCES, Disturbance, Injection

_GENERATED_LABELS = (keys.JOB_NAME, keys.CONTROLLER_UID, "job-name", "controller-uid")
_MOST_PLANNED = 3  # A disturbance causes writes, and each write may plan another disturbance.
_OPPOSITE = {"Succeeded": "Failed", "Failed": "Succeeded"}


class _Target(NamedTuple):
    resource: Resource
    obj: Json

    @property
    def address(self) -> tuple[Resource, str, str]:
        return self.resource, self.obj["metadata"]["namespace"], self.obj["metadata"]["name"]


class _Action(NamedTuple):
    resources: Collection[Resource]
    suits: Callable[[_Target], bool]
    do: Callable[[_Target], str | None]


class ChaosMonkey:
    """Disturbs objects soon after a pod or Job changes, when a controller is at its busiest."""

    def __init__(
        self,
        api: ApiServer,
        schedule: FaultSchedule,
        job_kinds: Collection[JobKind],
        other_owners: Collection[Resource] = (),
    ) -> None:
        """`other_owners` own pods too, but their spec is not known to be a Job's."""
        self._api = api
        self._schedule = schedule
        self._acting = False
        self._planned: dict[object, Timer] = {}
        self._suspended: dict[tuple[Resource, str, str], None] = {}
        self._kinds = {kind.resource: kind for kind in (*job_kinds, *map(JobKind, other_owners))}
        owners, with_job_spec = [*self._kinds], [kind.resource for kind in job_kinds]
        self._actions: dict[Disturbance, _Action] = {
            "evict_pod": _Action([PODS], lambda pod: not _has_finished(pod), self._evict),
            "force_delete_pod": _Action([PODS], lambda pod: not _has_finished(pod), self._remove),
            "collect_pod": _Action([PODS], _has_finished, self._remove),
            "relabel_pod": _Action(
                [PODS], lambda pod: "labels" in pod.obj["metadata"], self._relabel
            ),
            "flip_phase": _Action([PODS], _has_finished, self._flip),
            "edit_spec": _Action(with_job_spec, self._has_own_job_spec, self._edit),
            "drop_ledger": _Action(owners, self._has_ledger, self._drop_ledger),
            "recreate_job": _Action(owners, lambda _: True, self._recreate),
        }
        self._subscriptions: list[Callable[[], object]] = []

    def start(self) -> None:
        resources = PODS, *self._kinds
        self._subscriptions = [self._api.subscribe(each, self._on_write) for each in resources]

    def has_resources_for(self, fault: Disturbance) -> bool:
        return bool(self._actions[fault].resources)

    def disturb(self, fault: Disturbance, name: str | None = None) -> Injection | None:
        """None if no object suits the fault."""
        resources, suits, do = self._actions[fault]
        targets = [
            _Target(resource, obj)
            for resource in resources
            if self._api.find(resource.group, resource.version, resource.plural)
            for obj in self._api.objects(resource)
            if name in (None, obj["metadata"]["name"]) and suits(_Target(resource, obj))
        ]
        if not targets:
            return None
        target = self._schedule.random.choice(targets)
        self._acting = True
        try:
            detail = do(target) or ""
        finally:
            self._acting = False
        resource, _, name = target.address
        now = self._api.clock.monotonic()
        injection = Injection(now, fault, resource=resource, name=name, detail=detail)
        return self._schedule.record(injection)

    def calm(self) -> None:
        """Drop what is planned, and resume the Jobs that would otherwise wait for ever."""
        self._cancel_plans()
        while self._suspended:
            with suppress(ApiError):
                self._api.patch(*self._suspended.popitem()[0], {"spec": {"suspend": False}})

    def stop(self) -> None:
        self._cancel_plans()
        while self._subscriptions:
            self._subscriptions.pop()()

    def _cancel_plans(self) -> None:
        while self._planned:
            self._planned.popitem()[1].cancel()

    def _on_write(self, *_: object) -> None:
        if self._acting or len(self._planned) >= _MOST_PLANNED:
            return
        random = self._schedule.random
        if fault := self._schedule.draw(DISTURBANCES, random):
            delay, key = self._schedule.draw_duration(random) * random.random(), object()
            self._planned[key] = self._api.clock.call_later(delay, partial(self._act, key, fault))

    def _act(self, key: object, fault: Disturbance) -> None:
        del self._planned[key]
        with suppress(ApiError):  # Such as a Job that cannot be made in a terminating namespace.
            self.disturb(fault)

    def _evict(self, pod: _Target) -> None:
        self._api.evict(*pod.address[1:])

    def _remove(self, pod: _Target) -> None:
        self._api.delete(*pod.address, {"gracePeriodSeconds": 0})

    def _relabel(self, pod: _Target) -> None:
        self._api.patch(*pod.address, {"metadata": {"labels": None}})

    def _flip(self, pod: _Target) -> str:
        phase = _OPPOSITE[pod.obj["status"]["phase"]]
        self._api.overwrite(PODS, {**pod.obj, "status": {**pod.obj["status"], "phase": phase}})
        return f"to {phase}"

    def _has_own_job_spec(self, job: _Target) -> bool:
        """False if the kind derives a Job spec from the object: no edit can be mapped back."""
        with suppress(Exception):  # The controller reports a mapping that fails, as InvalidSpec.
            return self._kinds[job.resource].spec(job.obj) is job.obj["spec"]
        return False

    def _has_ledger(self, job: _Target) -> bool:
        return self._kinds[job.resource].read_status(job.obj)[1] is not None

    def _edit(self, job: _Target) -> str:
        spec, random = job.obj["spec"], self._schedule.random
        width = random.randint(1, spec.get("parallelism", 1) + 2)
        edits: list[Json] = [
            {"suspend": not spec.get("suspend")},
            {"parallelism": width},
            {"backoffLimit": random.randint(0, 6)},
            {"activeDeadlineSeconds": random.randint(1, 600)},
        ]
        # Scaling away an index that another field names would leave the spec invalid.
        names_indexes = "successPolicy" in spec or "maxFailedIndexes" in spec
        if spec.get("completionMode") == "Indexed" and not names_indexes:
            edits.append({"parallelism": width, "completions": width})
        edit = random.choice([edits[0], *edits])
        self._api.patch(*job.address, {"spec": edit})
        if edit.get("suspend"):
            self._suspended[job.address] = None
        return " ".join(f"{key}={value}" for key, value in edit.items())

    def _drop_ledger(self, job: _Target) -> None:
        kind = self._kinds[job.resource]
        if kind.is_custom:
            status = JobStatus.from_json(kind.read_status(job.obj)[0])
            self._api.update_status(*job.address, kind.write_status(job.obj, status, None))
        else:
            self._api.patch(*job.address, {"metadata": {"annotations": {keys.LEDGER: None}}})

    def _recreate(self, job: _Target) -> str:
        policy = self._schedule.random.choice(("Background", "Background", "Orphan"))
        self._api.delete(*job.address, {"propagationPolicy": policy})
        if self._api.peek(*job.address):
            return "(held by a finalizer, so only deleted)"
        self._api.create(*job.address[:2], _as_submitted(job))
        return f"after a delete with {policy}"


def _has_finished(pod: _Target) -> bool:
    return pod.obj["status"].get("phase") in _OPPOSITE


def _as_submitted(job: _Target) -> Json:
    """The Job as a person would copy it, with the old ledger still among its annotations."""
    kept = ("name", "labels", "annotations", "ownerReferences")
    metadata = {key: value for key, value in job.obj["metadata"].items() if key in kept}
    copy = {**job.obj, "metadata": metadata}
    if job.resource == JOBS and not copy["spec"].get("manualSelector"):
        spec = {key: value for key, value in copy["spec"].items() if key != "selector"}
        pod_metadata = _without_generated_labels(spec["template"]["metadata"])
        spec["template"] = {**spec["template"], "metadata": pod_metadata}
        copy |= {"metadata": _without_generated_labels(metadata), "spec": spec}
    return copy


def _without_generated_labels(metadata: Json) -> Json:
    labels = metadata.get("labels", {}).items()
    return {**metadata, "labels": {k: v for k, v in labels if k not in _GENERATED_LABELS}}
