"""jobcore.dev/completed-indexes: indexes that count as succeeded from the start, and get no pod."""

from jobcore.job import INVALID_ANNOTATION, Job
from jobcore.model.indexes import NO_INDEXES, IndexSet
from jobcore.model.pod import Cause
from jobcore.model.policy import COMPLETED_INDEXES
from jobcore.model.status import JobStatus
from jobcore.model.values import evolve
from jobcore.sync.facts import Observed
from jobcore.sync.tally import Tally


def entered(facts: Observed, status: JobStatus, held_by: Cause | None) -> JobStatus:
    """Until a suspended or held Job has a pod, it has not started: the annotation can change."""
    indexes, _ = _read(facts.job)
    # A name that was found taken goes into the ledger, and the Job then seems to have started.
    if indexes and (facts.pods.own or facts.writes.taken or not (facts.spec.suspend or held_by)):
        return evolve(status, completed_indexes=indexes, succeeded=len(indexes))
    return status


def fault(job: Job) -> Cause | None:
    return _read(job)[1]


def _read(job: Job) -> tuple[IndexSet, Cause | None]:
    text = job.settings.get(COMPLETED_INDEXES.annotation)
    if text is None or _has_started(job):
        return NO_INDEXES, None
    try:
        indexes: IndexSet = COMPLETED_INDEXES.read(text)
        if not job.spec.indexed:
            raise ValueError("needs a Job whose completionMode is Indexed")
        if indexes.stop > (job.spec.completions or 0):
            raise ValueError(f"must be below the Job's completions, {job.spec.completions}")
    except ValueError as error:
        return NO_INDEXES, Cause(INVALID_ANNOTATION, COMPLETED_INDEXES.complaint(text, error))
    return indexes, None


def _has_started(job: Job) -> bool:
    """startTime cannot tell: a Job that is held for a misspelt annotation has one."""
    status, tally = job.status, Tally(job.status, job.ledger)
    had_pods = status.active or status.terminating or tally.failures or tally.successes(job.spec)
    return bool(had_pods or job.ledger.indexes or job.ledger.used or status.outcome)
