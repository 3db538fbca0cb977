"""The Job API's rules, written apart from the controller's, so that the judge can check it."""

from collections import Counter
from fnmatch import fnmatchcase

from jobcore import IndexSet, Job
from jobcore.model import keys
from jobcore_bench.history import PodRun

CLOCK_SLACK = 2  # Timestamps are cut to a second, and clocks that differ by a second "agree".


class ExpectedStatus:
    """What a Job's status should be, given the ended pods that were passed to `add`."""

    def __init__(self, job: Job) -> None:
        self._spec, self._policy = job.spec, job.policy
        self._action = _action_on_failure(job)
        given = "".join(job.settings.get(keys.COMPLETED_INDEXES, "").split())
        self.succeeded = self.failed = self._ignored = self._ended = 0
        self.completed_indexes: set[int] = set()
        self._rule_matches = [0] * len(job.spec.success_rules)
        self._failed_indexes: set[int | None] = set()
        self._index_failures: Counter[int | None] = Counter()
        # The failures in a row and the time of the latest: by index, or under None for the Job.
        self._streaks: dict[int | None, tuple[int, int]] = {}
        self._succeeded_at = 0
        for index in IndexSet.parse(given) if not job.bad_annotations else ():
            self._add_success(index)

    def add(self, pod: PodRun) -> None:
        self._ended += 1
        index = int(pod.index or 0) if self._spec.indexed else None
        if pod.exit_code == 0:
            self._add_success(index)
            self._succeeded_at = max(self._succeeded_at, int(pod.ended_at))
        else:
            self._add_failure(index, int(pod.ended_at))

    def _add_success(self, index: int | None) -> None:
        self.succeeded += 1
        self._streaks.pop(None, None)
        if index is not None:
            self.completed_indexes.add(index)
            for position, rule in enumerate(self._spec.success_rules):
                self._rule_matches[position] += rule.indexes is None or index in rule.indexes

    def _add_failure(self, index: int | None, ended_at: int) -> None:
        limit = self._spec.backoff_limit_per_index
        scope = None if limit is None else index
        # Within one second a controller cannot tell whether the success or the failure came last.
        if scope is not None or ended_at > self._succeeded_at:
            streak, latest = self._streaks.get(scope, (0, 0))
            self._streaks[scope] = streak + 1, max(latest, ended_at)
        if self._action == "Ignore" and self._ignored != self._policy.max_ignored_failures:
            self._ignored += 1
            return
        self.failed += 1
        if limit is not None:
            self._index_failures[index] += 1
            if self._action == "FailIndex" or self._index_failures[index] > limit:
                self._failed_indexes.add(index)

    @property
    def meets_success_policy(self) -> bool:
        rules = zip(self._spec.success_rules, self._rule_matches, strict=True)
        return any(matches >= (rule.count or len(rule.indexes or ())) for rule, matches in rules)

    @property
    def reason_to_fail(self) -> str | None:
        spec, failed_indexes = self._spec, len(self._failed_indexes)
        if self.failed and self._action == "FailJob":
            return "a pod's failure matched a FailJob rule"
        if self.failed > spec.backoff_limit:
            return f"{self.failed} of its pods failed, with a backoffLimit of {spec.backoff_limit}"
        too_many = spec.max_failed_indexes is not None and failed_indexes > spec.max_failed_indexes
        if too_many or (failed_indexes and failed_indexes + self.succeeded == spec.completions):
            return f"{failed_indexes} of its indexes failed"
        return None

    def objection_to_start(self, pod: PodRun, earlier_pods: int) -> str | None:
        spec, running = self._spec, earlier_pods - self._ended
        if spec.suspend:
            return "the Job is suspended"
        if reason := self.reason_to_fail:
            return reason
        if self.meets_success_policy or (spec.completions is None and self.succeeded):
            return "the Job had already succeeded"
        if running >= spec.parallelism:
            return f"{running} of its pods had not ended, with a parallelism of {spec.parallelism}"
        if spec.completions is not None and running + self.succeeded >= spec.completions:
            return f"its earlier pods were enough for {spec.completions} completions"
        return self._delay_left(None, pod)

    def objection_to_index(self, index: int, pod: PodRun) -> str | None:
        if index in self.completed_indexes:
            return f"index {index} had already succeeded"
        if index in self._failed_indexes:
            return f"index {index} had no retry left"
        return self._delay_left(index, pod)

    def _delay_left(self, scope: int | None, pod: PodRun) -> str | None:
        if scope not in self._streaks:
            return None
        streak, failed_at = self._streaks[scope]
        delay = min(self._policy.backoff_max, self._policy.backoff_base * 2 ** min(streak - 1, 64))
        if pod.started_at + CLOCK_SLACK >= failed_at + delay:
            return None
        return f"a retry delay of {delay:g} s had not passed"


def _action_on_failure(job: Job) -> str:
    """Every scripted failure is alike: all containers exit with 1, and the pod is not ready."""
    containers = [None, *(each["name"] for each in job.spec.template["spec"]["containers"])]
    for rule in job.spec.pod_failure_policy:
        has_code = rule.operator and (1 in rule.exit_codes) == (rule.operator == "In")
        if (has_code and rule.container in containers) or ("Ready", "False") in rule.conditions:
            return rule.action
    by_reason = job.policy.failure_rules or ()
    return next((action for reason, action in by_reason if fnmatchcase("Error", reason)), "Count")
