"""Explain, cancel and rerun Jobs, on any Backend and for any JobKind."""

from jobcore.operations.cancel import cancel_job
from jobcore.operations.describe import JobReport, describe_job, describe_jobs
from jobcore.operations.errors import JobEnded, OperationRefused
from jobcore.operations.rerun import Rerun, rerun_job

__all__ = [
    "JobEnded",
    "JobReport",
    "OperationRefused",
    "Rerun",
    "cancel_job",
    "describe_job",
    "describe_jobs",
    "rerun_job",
]
