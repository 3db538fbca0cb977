"""What one sync knows. Nothing here changes while the sync runs."""

from collections.abc import Sequence
from typing import Any, Self

from attrs import frozen

from jobcore.job import Job
from jobcore.model.pod import Cause, Pod
from jobcore.model.policy import Policy
from jobcore.model.spec import JobSpec
from jobcore.sync.pods import JobPods
from jobcore.sync.state import WriteMemory
from jobcore.sync.tally import Tally


@frozen(slots=False)
class Observed:
    """What is known before any pod is counted. `job.ledger` has all that is remembered of it."""

    job: Job
    spec: JobSpec
    policy: Policy
    pods: JobPods
    now: float
    writes: WriteMemory
    failed_pods_left_out: int
    kubernetes_minor: int
    ledger_needs_restoring: bool  # So this sync writes the status, even if it has no news.


@frozen(slots=False)
class Facts(Observed):
    """An unfinished Job, with every pod in sight counted.

    Decisions rest on `counts`, though one status write may have no room for all the `results`.
    """

    held_by: Cause | None  # A bad annotation. The Job gets no new pod until it is corrected.
    results: Sequence[Pod]  # The pods that have ended, and that the stored Job has yet to record.
    earlier_counts: Tally  # Without those pods.
    counts: Tally  # With them.

    @classmethod
    def of(cls, observed: Observed, *counted: Any) -> Self:
        return cls(*vars(observed).values(), *counted)
