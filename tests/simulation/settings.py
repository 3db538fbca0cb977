"""A Job's `jobcore.dev/` settings, and what the manual says that they make of a failed pod."""

from attrs import asdict, frozen

from tests.simulation.objects import MIB, condition, container_statuses, is_stopped, seconds

_DURATIONS = ("backoff_", "_timeout", "ttl_")


@frozen(kw_only=True)
class Settings:
    """The defaults are the manual's. Durations are in seconds."""

    on_failure: str = "Delete"
    backoff_base: float = 10
    backoff_max: float = 600
    keep_failed_pods: int | None = None
    pending_timeout: float | None = None
    terminating_timeout: float | None = None
    failure_rules: str | None = None
    max_ignored_failures: int | None = None
    oom_memory_factor: float | None = None
    oom_memory_max: int | None = None  # In MiB.
    avoid_failed_nodes: bool = False
    completed_indexes: str | None = None
    ttl_after_success: float | None = None
    ttl_after_failure: float | None = None

    def annotations(self, defaults=None):
        """What a Job must say to get these settings from a controller with those defaults."""
        given = asdict(defaults or Settings())
        return {
            f"jobcore.dev/{name.replace('_', '-')}": _written(name, value)
            for name, value in asdict(self).items()
            if value != given[name]
        }

    @property
    def remembers_more(self):
        """Whether a setting needs more of the ledger than its version 1 holds."""
        limits = self.max_ignored_failures is not None
        return limits or self.oom_memory_factor is not None or self.avoid_failed_nodes

    def delay(self, failures):
        return min(self.backoff_max, self.backoff_base * 2 ** min(failures - 1, 60))

    def grown(self, limit):
        """The memory limit, in bytes, that follows an out-of-memory kill at this one."""
        return max(limit, min(limit * self.oom_memory_factor, self.oom_memory_max * MIB))

    def expiry(self, job):
        """When jobcore is to delete the Job, if it is to. The cluster serves a Job's own TTL."""
        success = condition(job, "Complete")
        ending = success or condition(job, "Failed")
        ttls = [self.ttl_after_success if success else self.ttl_after_failure]
        if job["kind"] != "Job":
            ttls.append(job["spec"].get("ttlSecondsAfterFinished"))
        ttls = [ttl for ttl in ttls if ttl is not None]
        return seconds(ending["lastTransitionTime"]) + min(ttls) if ending and ttls else None

    def awaits_final_phase(self, spec):
        """Whether a deleted pod is judged and replaced only once it has Succeeded or Failed."""
        by_spec = "podFailurePolicy" in spec or spec.get("podReplacementPolicy") == "Failed"
        return by_spec or self.failure_rules is not None

    def action_on(self, spec, pod, ended_for=None):
        """What becomes of a failure. `ended_for` is Lost or PendingTimeout if jobcore ended it."""
        if not is_stopped(pod) and (action := _action_by_spec(spec, pod)):
            return action
        reasons = [ended_for] + ([] if is_stopped(pod) else _own_reasons(pod))
        for rule in self.failure_rules.split(",") if self.failure_rules else ():
            pattern, action = map(str.strip, rule.split("="))
            if any(reason and _matches(pattern, reason) for reason in reasons):
                return action
        return "Count"


def ran_out_of_memory(pod):
    """Whether its main container did."""
    statuses = pod["status"].get("containerStatuses", ())
    return any(
        each["state"].get("terminated", {}).get("reason") == "OOMKilled" for each in statuses
    )


def _written(name, value):
    if any(part in name for part in _DURATIONS):
        return f"{value}s"
    if name == "oom_memory_max":
        return f"{value}Mi"
    return "true" if value is True else str(value)


def _failed_containers(pod):
    ends = {each["name"]: each["state"].get("terminated", {}) for each in container_statuses(pod)}
    return {name: end for name, end in ends.items() if end.get("exitCode")}


def _action_by_spec(spec, pod):
    for rule in spec.get("podFailurePolicy", {}).get("rules", ()):
        codes = rule.get("onExitCodes")
        if any(condition(pod, each["type"]) for each in rule.get("onPodConditions", ())) or any(
            (end["exitCode"] in codes["values"]) == (codes["operator"] == "In")
            for name, end in _failed_containers(pod).items()
            if codes and codes.get("containerName", name) == name
        ):
            return rule["action"]
    return None


def _own_reasons(pod):
    sources = pod["status"], condition(pod, "DisruptionTarget") or {}
    return [each.get("reason") for each in (*sources, *_failed_containers(pod).values())]


def _matches(pattern, reason):
    return reason.startswith(pattern[:-1]) if pattern.endswith("*") else reason == pattern
