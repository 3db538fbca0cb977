"""Every setting that jobcore adds to Kubernetes' own, and the reading of a Job's annotations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

from attrs import evolve, frozen

from jobcore.model import keys
from jobcore.model.settings import (
    BYTES,
    COUNT,
    DURATION,
    FACTOR,
    INDEXES,
    REASON_RULES,
    SWITCH,
    TEXT,
    TIMEOUT,
    Setting,
    one_of,
    setting,
    settings_of,
)

OnFailure = Literal["Delete", "Stop", "Finish"]
_MOST_FAULTS_SHOWN = 5


@frozen(kw_only=True)
class Policy:
    """How failures are handled. The defaults behave as the built-in controller does.

    Each field is also an annotation and a flag. Give durations in seconds and sizes in bytes, or
    any value as the text that its annotation takes.
    """

    on_failure: OnFailure = setting(
        one_of(*get_args(OnFailure)),
        "What becomes of a failed Job's live pods: deleted, ended but kept, or left to run",
        default="Delete",
    )
    backoff_base: float = setting(
        DURATION, "The delay after a pod fails, which doubles with each further one", default=10
    )
    backoff_max: float = setting(DURATION, "The longest delay after a pod fails", default=600)
    keep_failed_pods: int | None = setting(
        COUNT, "Keep only a Job's first failed pod and its latest N-1", unset="all"
    )
    pending_timeout: float | None = setting(
        TIMEOUT, "Fail a pod that has not started by then", unset="never"
    )
    terminating_timeout: float | None = setting(
        TIMEOUT,
        "Give up on a pod that has not ended this long after its grace period, though it may run",
        unset="never",
    )
    failure_rules: Sequence[tuple[str, str]] | None = setting(
        REASON_RULES, "Ignore, Count, FailJob or FailIndex, by the reason for which a pod failed"
    )
    max_ignored_failures: int | None = setting(
        COUNT, "Once a Job has ignored so many failures, further ones count", unset="no limit"
    )
    oom_memory_factor: float | None = setting(
        FACTOR, "After an out-of-memory kill, multiply the container's memory limit by this"
    )
    oom_memory_max: int | None = setting(BYTES, "The most that a memory limit is raised to")
    avoid_failed_nodes: bool = setting(
        SWITCH, "New pods prefer not to land where the Job's pods have failed", default=False
    )
    ttl_after_success: float | None = setting(
        DURATION, "Delete a Job and its pods this long after it is Complete", unset="never"
    )
    ttl_after_failure: float | None = setting(
        DURATION, "Delete a Job and its pods this long after it has Failed", unset="never"
    )

    def __attrs_post_init__(self) -> None:
        if (self.oom_memory_factor is None) != (self.oom_memory_max is None):
            raise ValueError("oom-memory-factor and oom-memory-max must be given together")

    def overridden_by(self, annotations: Mapping[str, str]) -> Policy:
        """Apply a Job's annotations. Raises ValueError, naming each fault and what is allowed."""
        policy, faults = read_annotations(self, annotations)
        if faults:
            raise ValueError(faults)
        return policy


# These two say something about one Job, so they have no flag and no place in a Policy.
CANCEL = Setting("cancel", TEXT, "none", "Fail the Job now and keep its pods. The text says why")
COMPLETED_INDEXES = Setting(
    "completed_indexes", INDEXES, "none", "Indexes that count as succeeded from the start"
)

SETTINGS = settings_of(Policy)
JOB_SETTINGS = {each.annotation: each for each in (CANCEL, COMPLETED_INDEXES)}
DEFAULT_POLICY = Policy()


def read_annotations(base: Policy, annotations: Mapping[str, str]) -> tuple[Policy, str]:
    """The policy that the good annotations give, and words for the bad ones, if any.

    A setting with a bad annotation takes jobcore's own default, which deletes nothing.
    """
    if annotations.keys() <= {keys.LEDGER}:
        return base, ""
    values: dict[str, Any] = {}
    faults = []
    for key in sorted(key for key in annotations if key.startswith(keys.PREFIX)):
        if declared := SETTINGS.get(key):
            try:
                values[declared.field] = declared.read(annotations[key])
            except ValueError as error:
                values[declared.field] = getattr(DEFAULT_POLICY, declared.field)
                faults.append(declared.complaint(annotations[key], error))
        elif key != keys.LEDGER and key not in JOB_SETTINGS:
            known = ", ".join(each.name for each in (*SETTINGS.values(), *JOB_SETTINGS.values()))
            faults.append(f"Annotation {key} is unknown; {keys.PREFIX} has {known}")
    try:
        policy = evolve(base, **values) if values else base
    except ValueError as error:  # One of a pair is missing, or is among the faults.
        values |= {"oom_memory_factor": None, "oom_memory_max": None}
        policy = evolve(base, **values)
        faults = faults or [f"Annotations {keys.PREFIX}{error}"]
    return policy, ". ".join(faults[:_MOST_FAULTS_SHOWN])
