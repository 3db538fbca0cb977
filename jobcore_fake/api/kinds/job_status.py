"""The rules that every write to a Job's status must keep, as of Kubernetes 1.34."""

from __future__ import annotations

from contextlib import suppress
from itertools import pairwise

from jobcore import Json
from jobcore.model.indexes import IndexSet
from jobcore.model.wire import format_time, parse_time
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.fields import check_not_negative
from jobcore.validation.job_policies import count_indexes
from jobcore_fake.api.kinds.index_text import changed_part, part_facing
from jobcore_fake.api.pod_defaults import omit_empty

_COUNTERS = ("active", "succeeded", "failed", "ready", "terminating")
_UNCOUNTED = "uncountedTerminatedPods"


def stored_status(status: Json) -> Json:
    """The status as it reads back: no zero counters, no empty lists, and times in whole seconds."""
    stored = omit_empty(status, also=("active", "succeeded", "failed"))
    if status.get("failedIndexes") == "":
        stored["failedIndexes"] = ""
    if stored.get(_UNCOUNTED):
        stored[_UNCOUNTED] = omit_empty(stored[_UNCOUNTED])
    for field in ("startTime", "completionTime"):
        if field in stored:
            stored[field] = _stored_time(stored[field])
    if "conditions" in stored:
        stored["conditions"] = [
            {"type": "", "status": ""}
            | omit_empty(each)
            | {key: _stored_time(each.get(key)) for key in ("lastProbeTime", "lastTransitionTime")}
            for each in stored["conditions"]
        ]
    return stored


def _stored_time(text: str | None) -> str | None:
    return format_time(parse_time(text)) if text and len(text) != 20 else text


class _StatusChange:
    """A status write: the conditions that are True, and what differs from the stored status."""

    def __init__(self, spec: Json, new: Json, old: Json) -> None:
        self.spec, self.new, self.old = spec, new, old
        self.holds, self.held = _conditions(new, "True"), _conditions(old, "True")
        self._differing = {key for key in new.keys() | old.keys() if new.get(key) != old.get(key)}
        self._differing |= self.holds ^ self.held
        self.finished = not self.holds.isdisjoint(("Complete", "Failed"))
        if self.finished == self.held.isdisjoint(("Complete", "Failed")):
            self._differing.add("finished")

    def touches(self, *subjects: str) -> bool:
        """Most rules apply only to a write that changes their fields or conditions."""
        return not self._differing.isdisjoint(subjects)

    def refuse(self, field: str, detail: str) -> FieldError:
        return FieldError.invalid(f"status.{field}", self.new.get(field), detail)


def _conditions(status: Json, value: str) -> set[str]:
    return {each["type"] for each in status.get("conditions", ()) if each["status"] == value}


def check_job_status(spec: Json, new: Json, old: Json) -> Errors:
    change = _StatusChange(spec, new, old)
    yield from _check_counters(change)
    if change.holds or change.held:
        yield from _check_conditions(change)
    yield from _check_times(change)
    if change.finished:
        yield from _check_finished(change)
    if change.touches("completedIndexes", "failedIndexes"):
        yield from _check_indexes(change)


def _check_counters(change: _StatusChange) -> Errors:
    spec, new, old = change.spec, change.new, change.old
    for counter in _COUNTERS:
        if new.get(counter, 0) < 0:
            yield from check_not_negative(new, counter, "status")
    seen = set()
    for outcome in ("succeeded", "failed"):
        for position, uid in enumerate(new.get(_UNCOUNTED, {}).get(outcome, ())):
            if not uid or uid in seen:
                path = f"status.{_UNCOUNTED}.{outcome}[{position}]"
                yield (
                    FieldError(path, "Duplicate", value=uid)
                    if uid
                    else FieldError.invalid(path, uid, "must not be empty")
                )
            seen.add(uid)
    if change.touches("ready", "active") and "ready" in new and new["ready"] > new.get("active", 0):
        yield change.refuse("ready", "cannot set more ready pods than active")
    elastic = spec["completionMode"] == "Indexed" and spec["completions"] == spec["parallelism"]
    for counter in ("failed",) if elastic else ("failed", "succeeded"):
        if new.get(counter, 0) < old.get(counter, 0):
            detail = f"cannot decrease the {counter} counter"
            yield FieldError.invalid(f"status.{counter}", new.get(counter, 0), detail)


def _check_conditions(change: _StatusChange) -> Errors:
    holds, held, touches = change.holds, change.held, change.touches
    complete, failed = "Complete" in holds, "Failed" in holds
    doomed, met = "FailureTarget" in holds, "SuccessCriteriaMet" in holds
    rules = {
        "cannot set Complete=True and Failed=true conditions": (
            complete and failed and touches("Complete", "Failed")
        ),
        "cannot set Complete=True and FailureTarget=true conditions": (
            complete and doomed and touches("Complete", "FailureTarget")
        ),
        "cannot set Failed=True condition without the FailureTarget=true condition": (
            failed and not doomed and touches("Failed", "failedIndexes")
        ),
        "cannot set Complete=True condition without the SuccessCriteriaMet=true condition": (
            complete and not met and touches("Complete", "SuccessCriteriaMet")
        ),
        "cannot set SuccessCriteriaMet=True and Failed=true conditions": met and failed,
        "cannot set SuccessCriteriaMet=True and FailureTarget=true conditions": met and doomed,
        "cannot set Complete=True for Job with SuccessPolicy unless SuccessCriteriaMet=True": (
            complete and not met and "successPolicy" in change.spec
        ),
        **{
            f"cannot disable the terminal {terminal}=True condition": terminal in held - holds
            for terminal in ("Failed", "Complete", "FailureTarget")
        },
        "cannot disable the SuccessCriteriaMet=True condition": "SuccessCriteriaMet"
        in held - holds,
        "cannot set SuccessCriteriaMet=True for Job already has Complete=true conditions": (
            "Complete" in held and "SuccessCriteriaMet" in holds - held
        ),
    }
    for detail, broken in rules.items():
        if broken:
            yield FieldError("status.conditions", "Invalid", detail)


def _check_times(change: _StatusChange) -> Errors:
    start, end = change.new.get("startTime"), change.new.get("completionTime")
    if change.touches("Complete", "completionTime"):
        if end and "Complete" not in change.holds:
            detail = "cannot set completionTime when there is no Complete=True condition"
            yield change.refuse("completionTime", detail)
        if not end and "Complete" in change.holds:
            detail = "completionTime is required for Complete jobs"
            yield FieldError.required("status.completionTime", detail)
    if start and end and end < start and change.touches("startTime", "completionTime"):
        yield change.refuse("completionTime", "must be equal to or after `startTime`")
    if end and end != change.old.get("completionTime", end):
        yield change.refuse("completionTime", "field is immutable")
    if start != change.old.get("startTime", start) and not change.spec["suspend"]:
        resuming = "Suspended" in change.held & _conditions(change.new, "False")
        if not resuming:
            detail = "startTime cannot be removed for unsuspended job"
            yield FieldError.required("status.startTime", detail)


def _check_finished(change: _StatusChange) -> Errors:
    spec, new = change.spec, change.new
    if new.get("active", 0) > 0 and change.touches("finished", "active"):
        yield change.refuse("active", "active>0 is invalid for finished job")
    never_ran = spec["suspend"] and spec.get("completions") == 0
    if "startTime" not in new and not never_ran and change.touches("finished", "startTime"):
        yield FieldError.required("status.startTime", "startTime is required for finished job")
    if new.get(_UNCOUNTED) and change.touches("finished", _UNCOUNTED):
        yield change.refuse(_UNCOUNTED, "must be empty for finished job")
    if new.get("terminating", 0) > 0 and change.touches("finished", "terminating"):
        yield change.refuse("terminating", "terminating>0 is invalid for finished job")


def _check_indexes(change: _StatusChange) -> Errors:
    spec, new = change.spec, change.new
    completed, failed = new.get("completedIndexes"), new.get("failedIndexes")
    if completed and spec["completionMode"] != "Indexed" and change.touches("completedIndexes"):
        detail = "cannot set non-empty completedIndexes when non-indexed completion mode"
        yield change.refuse("completedIndexes", detail)
    per_index = "backoffLimitPerIndex" in spec
    if failed is not None and not per_index and change.touches("failedIndexes"):
        detail = "cannot set non-null failedIndexes when backoffLimitPerIndex is null"
        yield change.refuse("failedIndexes", detail)
    if "completions" not in spec:
        return
    if not _may_be_wrong(change):
        return
    for field in ("completedIndexes", "failedIndexes"):
        try:
            if change.touches(field):
                count_indexes(new.get(field, ""), spec["completions"])
        except ValueError as error:
            yield change.refuse(field, f"error parsing {field}: {error}")
    if completed and failed and (shared := _first_shared_index(completed, failed)) is not None:
        detail = f"failedIndexes and completedIndexes overlap at index: {shared}"
        yield change.refuse("failedIndexes", detail)


def _may_be_wrong(change: _StatusChange) -> bool:
    """The stored sets passed these checks, so only what has changed can fail them."""
    fields = ("completedIndexes", "failedIndexes")
    texts = [change.new.get(field, "") for field in fields]
    parts = [changed_part(change.old.get(field, ""), change.new.get(field, "")) for field in fields]
    try:
        for text, part in zip(texts, parts, strict=True):
            count_indexes(part, change.spec["completions"])
            # `completions` may have shrunk below the last index.
            count_indexes(text.rpartition(",")[2], change.spec["completions"])
    except ValueError:
        return True
    return all(texts) and any(
        _first_shared_index(part, part_facing(other, part)) is not None
        for part, other in zip(parts, reversed(texts), strict=True)
    )


def _first_shared_index(one: str, other: str) -> int | None:
    with suppress(ValueError):  # Text that cannot be read has been reported.
        ranges = sorted(IndexSet.parse(one).ranges() + IndexSet.parse(other).ranges())
        for (_, stop), (start, _) in pairwise(ranges):
            if start < stop:
                return start
    return None
