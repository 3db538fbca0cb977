"""Every setting that jobcore adds to Kubernetes' own, and the reading of a Job's annotations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from difflib import get_close_matches
from itertools import islice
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
    Weighs,
    one_of,
    setting,
    settings_of,
)

OnFailure = Literal["Delete", "Stop", "Finish"]
_MOST_FAULTS_SHOWN = 5
_MEMORY_PAIR = ("oom_memory_factor", "oom_memory_max")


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
        COUNT, "Keep only a Job's first failed pod and its latest N-1", off="all", destroys=True
    )
    pending_timeout: float | None = setting(
        TIMEOUT, "Fail a pod that has not started by then", off="never", destroys=True
    )
    terminating_timeout: float | None = setting(
        TIMEOUT,
        "Give up on a pod that has not ended this long after its grace period, though it may run",
        off="never",
        destroys=True,
    )
    failure_rules: Sequence[tuple[str, str]] | None = setting(
        REASON_RULES,
        "Ignore, Count, FailJob or FailIndex, by the reason for which a pod failed",
        weighs=Weighs.FAILURES,
    )
    max_ignored_failures: int | None = setting(
        COUNT,
        "Once a Job has ignored so many failures, further ones count",
        off="no limit",
        weighs=Weighs.IGNORED_FAILURES,
    )
    oom_memory_factor: float | None = setting(
        FACTOR,
        "After an out-of-memory kill, multiply the container's memory limit by this",
        weighs=Weighs.OOM_KILLS,
    )
    oom_memory_max: int | None = setting(
        BYTES, "The most that a memory limit is raised to", weighs=Weighs.OOM_KILLS
    )
    avoid_failed_nodes: bool = setting(
        SWITCH, "New pods prefer not to land where the Job's pods have failed", default=False
    )
    ttl_after_success: float | None = setting(
        DURATION,
        "Delete a Job and its pods this long after it is Complete",
        off="never",
        destroys=True,
    )
    ttl_after_failure: float | None = setting(
        DURATION,
        "Delete a Job and its pods this long after it has Failed",
        off="never",
        destroys=True,
    )

    def __attrs_post_init__(self) -> None:
        if (self.oom_memory_factor is None) != (self.oom_memory_max is None):
            raise ValueError("oom-memory-factor and oom-memory-max must be given together")

    def overridden_by(self, annotations: Mapping[str, str]) -> Policy:
        """Apply a Job's annotations. Raises ValueError, naming each fault and what is allowed."""
        policy, faults = read_annotations(self, annotations)
        if faults:
            raise ValueError(describe_faults(faults))
        return policy


# These two say something about one Job, so they have no flag and no place in a Policy.
CANCEL = Setting("cancel", TEXT, "none", "Fail the Job now and keep its pods. The text says why")
COMPLETED_INDEXES = Setting(
    "completed_indexes", INDEXES, "none", "Indexes that count as succeeded from the start"
)

SETTINGS = settings_of(Policy)
JOB_SETTINGS = {each.annotation: each for each in (CANCEL, COMPLETED_INDEXES)}
DEFAULT_POLICY = Policy()


def layered(template: dict[str, str], own: dict[str, str]) -> dict[str, str]:
    """A Job's settings: its own annotations, over those of its pod template.

    A template cannot be edited, so an empty annotation on the Job hides an unknown key there.
    """
    if not template:
        return own
    pair = [each for each in SETTINGS.values() if each.field in _MEMORY_PAIR]
    if any(own.get(each.annotation, "").strip() == each.default for each in pair):
        template = template | {each.annotation: each.default for each in pair}
    hidden = {key for key in template if own.get(key) == "" and not _is_known(key)}
    return {key: text for key, text in (template | own).items() if key not in hidden}


def settings_in_doubt(bad_keys: Set[str]) -> frozenset[str]:
    """The bad keys, with the setting that each unknown one most looks like."""
    names = [each.name for each in SETTINGS.values()]
    unknown = (key.removeprefix(keys.PREFIX).lower() for key in bad_keys if not _is_known(key))
    meant = (name for each in unknown for name in get_close_matches(each, names, 1))
    return frozenset(bad_keys | {keys.PREFIX + name for name in meant})


def _is_known(key: str) -> bool:
    return key in SETTINGS or key in JOB_SETTINGS or key == keys.LEDGER


def read_annotations(base: Policy, annotations: Mapping[str, str]) -> tuple[Policy, dict[str, str]]:
    """The policy that the annotations give, and what is wrong with each bad one, by its key."""
    values: dict[str, Any] = {}
    faults: dict[str, str] = {}
    for key in sorted(key for key in annotations if key.startswith(keys.PREFIX)):
        if declared := SETTINGS.get(key):
            try:
                values[declared.field] = declared.read(annotations[key])
            except ValueError as error:
                faults[key] = declared.complaint(annotations[key], error)
        elif not _is_known(key):
            known = ", ".join(each.name for each in (*SETTINGS.values(), *JOB_SETTINGS.values()))
            faults[key] = f"Annotation {key} is unknown; {keys.PREFIX} has {known}"
    if faults:
        values |= _values_that_keep_pods(values.get("on_failure", base.on_failure), faults.keys())
    if any(name in values and values[name] is None for name in _MEMORY_PAIR):
        values = dict.fromkeys(_MEMORY_PAIR) | values  # Turning one off turns off the pair.
    try:
        return evolve(base, **values) if values else base, faults
    except ValueError as error:  # One of the pair is missing, or is among the faults.
        pair = [each.annotation for each in SETTINGS.values() if each.field in _MEMORY_PAIR]
        if faults.keys().isdisjoint(pair):
            faults[pair[0]] = f"Annotations {keys.PREFIX}{error}"
        values |= dict.fromkeys(_MEMORY_PAIR)
        return evolve(base, **values), faults


def _values_that_keep_pods(on_failure: OnFailure, bad_keys: Set[str]) -> dict[str, Any]:
    """We cannot tell what a bad annotation was meant to say, so its setting must destroy nothing.

    An unknown key may be a misspelling of any setting.
    """
    any_is_meant = not bad_keys <= SETTINGS.keys()
    values = {
        each.field: getattr(DEFAULT_POLICY, each.field)
        for key, each in SETTINGS.items()
        if key in bad_keys or (any_is_meant and each.destroys)
    }
    if any_is_meant or "on_failure" in values:
        values["on_failure"] = "Stop" if on_failure == "Delete" else on_failure
    return values


def describe_faults(faults: Mapping[str, str]) -> str:
    return ". ".join(islice(faults.values(), _MOST_FAULTS_SHOWN))
