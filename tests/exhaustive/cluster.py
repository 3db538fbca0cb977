"""What the server holds at one moment, beside the truth about every pod that has ever run."""

import math
from typing import NamedTuple

from attrs import Factory, field, fields_dict, frozen

from tests.exhaustive.documents import Document, remembered
from tests.simulation.settings import Settings

START = 1_767_225_600


class Bound(NamedTuple):
    faults: int  # Writes that are dropped, late or unanswered, and views that are stale.
    failures: int  # Pods that fail by themselves.


@frozen(eq=False)
class Case:
    """One Job, and the bounds of its world in the quick search and in the deep one."""

    name: str
    quick: Bound = field(converter=Bound._make)
    deep: Bound = field(converter=Bound._make)
    spec: dict
    settings: Settings = Factory(Settings)
    custom: bool = False  # A BatchJob, not a Job.
    starts_pending: bool = False
    ways_to_fail: tuple = ("fails",)
    deeds: tuple = ()  # What people do, in this order, each at any moment.

    @property
    def indexed(self):
        return self.spec.get("completionMode") == "Indexed"


class PodRun(NamedTuple):
    """What is true of one pod. It outlasts the pod."""

    name: str
    uid: str
    index: int | None
    second_run: bool  # An earlier pod had its name.
    results: frozenset = frozenset()  # "Succeeded" or a failure's action, for each of its versions.
    ended_at: int | None = None
    recorded: str | None = None  # "succeeded" or "failed", once the Job has it.
    recounts: int = 0  # A lost ledger and a stale view together can have it counted again.
    ignored: bool = False  # It was released uncounted, as a failure that a rule ignores.
    written_off: bool = False  # It was dismissed, or lost its labels.
    ended_for: str | None = None  # "PendingTimeout" or "Lost", if the controller ended it so.
    lost_at: float = math.inf  # When its terminating-timeout runs out.
    killed_at: int | None = None  # The memory limit at which it ran out of memory.


@frozen(eq=False)
class Cluster:
    """Equal clusters are one object, so long as they come from `but`."""

    case: Case
    now: int
    job: Document | None
    pods: tuple = ()
    runs: tuple = ()
    failures_left: int = 0
    deeds_done: int = 0
    exported_ledger: str | None = None
    ledger_tampered: bool = False

    def but(self, **changes):
        return _cluster(
            *[changes[key] if key in changes else getattr(self, key) for key in _FIELDS]
        )

    def pod(self, name):
        return next((pod for pod in self.pods if pod.name == name), None)

    def run_of(self, pod):
        return next(run for run in self.runs if run.uid == pod.json["metadata"]["uid"])

    def with_pod(self, name, pod):
        """None removes it."""
        pods = [each for each in (*self.pods, pod) if each and (each is pod or each.name != name)]
        return self.but(pods=tuple(sorted(set(pods), key=lambda each: each.name)))

    def with_run(self, run):
        runs = [each for each in self.runs if each.uid != run.uid]
        return self.but(runs=tuple(sorted([*runs, run], key=lambda each: each.uid)))


_FIELDS = tuple(fields_dict(Cluster))
_cluster = remembered(Cluster)
