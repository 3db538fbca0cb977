"""Wait for any Job to end, and save its containers' logs while they exist."""

from jobcore.waiting.summaries import ContainerRun, JobSummary, PodSummary, Progress, WaitResult
from jobcore.waiting.wait import wait_for_job

__all__ = ["ContainerRun", "JobSummary", "PodSummary", "Progress", "WaitResult", "wait_for_job"]
