"""How a Job ended and why, for code that only looks at Jobs."""

from attrs import frozen

from jobcore.conversion import as_json
from jobcore.model.indexes import NO_INDEXES, IndexSet
from jobcore.model.kind import JOB, JobKind
from jobcore.model.status import JobStatus
from jobcore.model.wire import Json


@frozen
class JobEnding:
    """`reason` is a word such as BackoffLimitExceeded. `at` is seconds since the epoch."""

    succeeded: bool
    reason: str
    message: str
    at: float | None
    failed_indexes: IndexSet


def how_job_ended(job: Json | object, kind: JobKind = JOB) -> JobEnding | None:
    """None until the Job is Complete or Failed, and so while its last pods are still stopping.

    It reads only the status, so any controller may have run the Job, which may be JSON or a V1Job.
    """
    status = JobStatus.from_json(kind.read_status(as_json(job))[0])
    condition = status.condition(status.outcome) if status.outcome else None
    if condition is None:
        return None
    return JobEnding(
        succeeded=condition.type == "Complete",
        reason=condition.reason,
        message=condition.message,
        at=condition.changed_at,
        failed_indexes=status.failed_indexes or NO_INDEXES,
    )
