"""A Job's spec, with its defaults filled in."""

from __future__ import annotations

from typing import Literal

from attrs import frozen

from jobcore.model.indexes import IndexSet
from jobcore.model.selector import Selector
from jobcore.model.wire import Json

_UNLIMITED = 2**31 - 1
_FIELDS = {
    *("template", "selector", "manualSelector", "parallelism", "completions", "completionMode"),
    *("suspend", "activeDeadlineSeconds", "backoffLimit", "backoffLimitPerIndex"),
    *("maxFailedIndexes", "podFailurePolicy", "successPolicy", "podReplacementPolicy"),
    *("ttlSecondsAfterFinished", "managedBy"),
}


@frozen
class FailureRule:
    """One rule of a podFailurePolicy. It has exit codes or conditions, never both."""

    action: Literal["FailJob", "FailIndex", "Ignore", "Count"]
    container: str | None
    operator: Literal["In", "NotIn"] | None
    exit_codes: frozenset[int]
    conditions: tuple[tuple[str, str], ...]

    @classmethod
    def from_json(cls, rule: Json) -> FailureRule:
        codes = rule.get("onExitCodes") or {}
        patterns = rule.get("onPodConditions") or ()
        return cls(
            action=rule["action"],
            container=codes.get("containerName"),
            operator=codes.get("operator"),
            exit_codes=frozenset(codes.get("values") or ()),
            conditions=tuple((each["type"], each.get("status") or "True") for each in patterns),
        )


@frozen
class SuccessRule:
    indexes: IndexSet | None
    count: int | None

    @classmethod
    def from_json(cls, rule: Json) -> SuccessRule:
        text = rule.get("succeededIndexes")
        return cls(None if text is None else IndexSet.parse(text), rule.get("succeededCount"))


@frozen(slots=False)
class JobSpec:
    """A batch/v1 Job's spec, with its defaults filled in. Durations are in seconds."""

    template: Json  # As it was given, so that fields unknown to us reach the pods.
    selector: Selector
    parallelism: int
    completions: int | None  # None for a work queue, where one success ends new work.
    indexed: bool
    suspend: bool
    active_deadline: int | None
    backoff_limit: int
    backoff_limit_per_index: int | None
    max_failed_indexes: int | None
    pod_failure_policy: tuple[FailureRule, ...]
    success_rules: tuple[SuccessRule, ...]
    restarts_in_place: bool
    replaces_terminating: bool
    ttl_after_finished: int | None
    managed_by: str | None
    unknown_fields: tuple[str, ...] = ()  # Those of a later Kubernetes, which have no effect here.

    @classmethod
    def from_json(cls, spec: Json) -> JobSpec:
        given = {key: value for key, value in spec.items() if value is not None}
        template = given.get("template", {})
        per_index = given.get("backoffLimitPerIndex")
        failure_rules = given.get("podFailurePolicy", {}).get("rules") or ()
        success_rules = given.get("successPolicy", {}).get("rules") or ()
        waits_for_end = "podFailurePolicy" in given or given.get("podReplacementPolicy") == "Failed"
        return cls(
            template=template,
            selector=Selector.from_json(given.get("selector", {})),
            parallelism=given.get("parallelism", 1),
            completions=given.get("completions", None if "parallelism" in given else 1),
            indexed=given.get("completionMode") == "Indexed",
            suspend=given.get("suspend", False),
            active_deadline=given.get("activeDeadlineSeconds"),
            backoff_limit=given.get("backoffLimit", 6 if per_index is None else _UNLIMITED),
            backoff_limit_per_index=per_index,
            max_failed_indexes=given.get("maxFailedIndexes"),
            pod_failure_policy=tuple(map(FailureRule.from_json, failure_rules)),
            success_rules=tuple(map(SuccessRule.from_json, success_rules)),
            restarts_in_place=template.get("spec", {}).get("restartPolicy") == "OnFailure",
            replaces_terminating=not waits_for_end,
            ttl_after_finished=given.get("ttlSecondsAfterFinished"),
            managed_by=given.get("managedBy"),
            unknown_fields=tuple(sorted(given.keys() - _FIELDS)),
        )
