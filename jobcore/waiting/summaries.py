"""The values that a wait reports. Their text comes from the cluster and is not escaped."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from attrs import frozen


@frozen(kw_only=True)
class JobSummary:
    """A Job at one moment.

    `state` is Suspended, SuccessCriteriaMet, FailureTarget, Complete or Failed, with that
    condition's `reason` and `message`. Otherwise it is Running, or Held until a person corrects the
    Job. `waiting` is "Reason: message" while something holds the Job up, and `waiting_reason` is
    that reason alone. Indexes are written as "1,3-5".
    """

    kind: str
    namespace: str
    name: str
    uid: str
    state: str = "Running"
    reason: str = ""
    message: str = ""
    waiting: str = ""
    completions: int | None = None
    active: int = 0
    succeeded: int = 0
    failed: int = 0
    completed_indexes: str = ""
    failed_indexes: str = ""
    waiting_reason: str = ""


@frozen(kw_only=True)
class ContainerRun:
    """One run of a container. `restart` is 0 for the first.

    `exit_code` is None if the run's end was not seen. `log` is the file that holds its output, and
    `log_error` says why some or all of that may be missing.
    """

    container: str
    restart: int = 0
    ended: bool = False
    exit_code: int | None = None
    reason: str = ""
    log: Path | None = None
    log_error: str = ""


@frozen(kw_only=True)
class PodSummary:
    """A pod as it was last seen. `reason` says why it was ended or why it is not running."""

    name: str
    uid: str
    index: int | None = None
    phase: str = "Pending"
    reason: str = ""
    deleted: bool = False
    runs: tuple[ContainerRun, ...] = ()


@frozen
class Progress:
    """One step of a wait: a change to `pod`, a `warning`, or else a change to `job`."""

    job: JobSummary
    pod: PodSummary | None = None
    warning: str = ""


@frozen
class WaitResult:
    """How a wait ended, with every pod that it saw, by index and then by age.

    Deleted means that the Job went away before its result was decided.
    """

    outcome: Literal["Complete", "Failed", "Deleted", "Timeout"]
    job: JobSummary
    pods: tuple[PodSummary, ...]
