"""What really happened, read from the store's writes. It shares no code with the controller."""

from datetime import datetime

FINALIZER = "jobcore.dev/tracking"
BAD_ANNOTATION = "jobcore.dev/on-falure"


class Violation(AssertionError):
    """`promise` is the name of the invariant that broke."""

    def __init__(self, promise, message):
        super().__init__(f"{promise}: {message}")
        self.promise = promise


def require(holds, promise, message):
    if not holds:
        raise Violation(promise, message)


def seconds(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


def indexes(text):
    ranges = (part.split("-") for part in (text or "").split(",") if part)
    return {index for ends in ranges for index in range(int(ends[0]), int(ends[-1]) + 1)}


def condition(obj, kind, holds="True"):
    conditions = obj.get("status", {}).get("conditions") or ()
    return next((c for c in conditions if (c["type"], c["status"]) == (kind, holds)), None)


def annotation(obj, key):
    return obj["metadata"].get("annotations", {}).get(key)


def owner_uid(pod):
    return next((ref["uid"] for ref in pod["metadata"].get("ownerReferences", ())), None)


def is_tracked(pod):
    return pod is not None and FINALIZER in pod["metadata"].get("finalizers", ())


def is_deleting(obj):
    return "deletionTimestamp" in obj["metadata"]


def has_finished(pod):
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def is_stopped(pod):
    return "activeDeadlineSeconds" in pod["spec"]


def is_dismissed(pod):
    return annotation(pod, "jobcore.dev/dismissed") is not None


def is_live(pod):
    return not (has_finished(pod) or is_deleting(pod) or is_stopped(pod) or is_dismissed(pod))


def container_statuses(pod):
    status = pod["status"]
    return [*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ())]


def failure_action(spec, pod):
    if is_stopped(pod):
        return "Count"
    ends = {c["name"]: c["state"].get("terminated", {}) for c in container_statuses(pod)}
    for rule in spec.get("podFailurePolicy", {}).get("rules", ()):
        codes = rule.get("onExitCodes")
        if any(condition(pod, each["type"]) for each in rule.get("onPodConditions", ())) or any(
            (end["exitCode"] in codes["values"]) == (codes["operator"] == "In")
            for name, end in ends.items()
            if codes and end.get("exitCode") and codes.get("containerName", name) == name
        ):
            return rule["action"]
    return "Count"


class PodStory:
    """One pod's time with one Job. A controller may act on any version that the pod has had."""

    def __init__(self, job, pod, now, *, adopted, squatted):
        self.uid, self.name = pod["metadata"]["uid"], pod["metadata"]["name"]
        index = annotation(pod, "batch.kubernetes.io/job-completion-index")
        self.index = int(index) if job.indexed and index else None
        self.joined_at, self.era, self.adopted = now, job.era, adopted
        self.namesakes = [each for each in job.pods if each.name == self.name]
        # Another pod had its name before, so the Job may have written that name off.
        self.name_reused = bool(self.namesakes) or squatted
        # Its name is known to be used up: it is the late create that promise 2 allows.
        self.revenant = any(
            job.has_result_of(each) for each in self.namesakes if each.era == job.era
        )
        self.obj = pod
        self.gone = self.left = self.dismissed = self.cut_short = False
        self.succeeded_at = self.failed_at = None
        self.phases = set()
        self.delay_from = None  # The earliest time from which Kubernetes would count a delay.
        self.actions = set()  # What podFailurePolicy says of the versions that count as failures.
        self.restarts = 0
        self.changed_at = now
        self.recorded = None
        self.drops_when_recorded = 0
        self.ignored_casualty = False
        self.shed = job.indexed and (self.index is None or self.index >= job.spec["completions"])

    def update(self, job, new, now):
        old, self.gone = self.obj, new is None
        pod = self.obj = new or old
        self.changed_at = self.changed_at if has_finished(old) else now
        if self.left or owner_uid(pod) != job.uid or not pod["metadata"].get("labels"):
            self.left = True
            return
        self.dismissed = is_dismissed(pod)
        self.restarts = sum(each["restartCount"] for each in container_statuses(pod))
        self.phases.add(phase := pod["status"].get("phase"))
        self.cut_short |= not has_finished(pod) and (is_deleting(pod) or is_stopped(pod))
        awaits_phase = not job.replaces_terminating and "nodeName" in pod["spec"]
        if phase == "Succeeded":
            changed = self.succeeded_at is None or old["status"].get("phase") != phase
            self.succeeded_at = now if changed else self.succeeded_at
        elif phase == "Failed" or (self.cut_short and not awaits_phase):
            self.actions.add(failure_action(job.spec, pod))
            if self.failed_at is None:
                self.failed_at = now
                ran = condition(old, "Ready") if self.cut_short else not has_finished(old)
                known = ran and not self.adopted
                self.delay_from = (
                    int(now) if known else seconds(pod["metadata"]["creationTimestamp"])
                )

    @property
    def present(self):
        return not (self.gone or self.left)

    @property
    def live(self):
        return self.present and is_live(self.obj)

    @property
    def flipped(self):
        return self.phases >= {"Succeeded", "Failed"}

    @property
    def surely_failed(self):
        """No version of it could be taken for anything but a failure that delays the next pod."""
        doubtful = self.dismissed or self.left or self.name_reused or self.adopted
        return self.failed_at is not None and self.succeeded_at is None and not doubtful


class JobStory:
    def __init__(self, obj, policy):
        self.uid, self.name = obj["metadata"]["uid"], obj["metadata"]["name"]
        self.policy = policy
        self.obj, self.spec, self.status = obj, obj["spec"], {}
        self.indexed = self.spec.get("completionMode") == "Indexed"
        self.per_index = self.spec.get("backoffLimitPerIndex")
        waits = "podFailurePolicy" in self.spec or self.spec.get("podReplacementPolicy") == "Failed"
        self.replaces_terminating = not waits
        self.pods = []
        self.gone = False
        self.widest = 0  # The highest parallelism that it has had.
        self.most_completions = self.spec.get("completions", 0)
        self.resized = bool(self.spec.get("suspend"))  # Some version of it wants fewer pods.
        self.era = 0  # Rises when the ledger is dropped or indexes are shed, which frees names.
        self.era_began = 0
        self.drops = 0  # Of the ledger.
        self.records = {"succeeded": [], "failed": []}
        self.spoiled_at = None  # Since when it has had a bad annotation.
        self.ever_sound = False
        self.ever_completed, self.ever_failed = set(), set()

    def update(self, new, now, *, ours):
        old, self.gone = self.obj, new is None
        self.obj = new or old
        before, self.spec, self.status = self.spec, self.obj["spec"], self.obj.get("status", {})
        shed = self.spec.get("completions", 0) < before.get("completions", 0)
        dropped = not ours and _ledger(old) and not _ledger(self.obj)
        if shed or dropped:
            self.era, self.era_began = self.era + 1, now
        self.drops += bool(dropped)
        self.resized |= bool(self.spec.get("suspend")) or any(
            self.spec.get(size) != before.get(size) for size in ("parallelism", "completions")
        )
        if not self.spec.get("suspend"):
            self.widest = max(self.widest, self.spec["parallelism"])
        self.most_completions = max(self.most_completions, self.spec.get("completions", 0))
        for pod in self.pods:
            pod.shed |= self.indexed and (pod.index or 0) >= self.spec["completions"]
        if annotation(self.obj, BAD_ANNOTATION) is None:
            self.spoiled_at, self.ever_sound = None, True
        elif self.spoiled_at is None:
            self.spoiled_at = now
        self.completed = indexes(self.status.get("completedIndexes"))
        self.failed_indexes = indexes(self.status.get("failedIndexes"))
        self.ever_completed |= self.completed
        self.ever_failed |= self.failed_indexes

    def has(self, kind):
        return condition(self.obj, kind)

    @property
    def finished(self):
        return self.has("Complete") or self.has("Failed")

    @property
    def verdict(self):
        return self.has("SuccessCriteriaMet") or self.has("FailureTarget")

    @property
    def ending(self):
        return self.gone or is_deleting(self.obj)

    def total(self, result):
        """Counted and uncounted together."""
        return self.status.get(result, 0) + len(uncounted(self.obj, result))

    def has_result_of(self, pod):
        return bool(pod.recorded) or pod.index in self.completed | self.failed_indexes

    def deadline(self):
        limit, started = self.spec.get("activeDeadlineSeconds"), self.status.get("startTime")
        if limit is None or started is None or self.spec.get("suspend"):
            return float("inf")
        return seconds(started) + limit

    def delay(self, failures):
        return min(self.policy.backoff_max, self.policy.backoff_base * 2 ** (failures - 1))


def uncounted(job, result):
    return (job.get("status", {}).get("uncountedTerminatedPods") or {}).get(result) or ()


def _ledger(job):
    return annotation(job, "jobcore.dev/ledger") or job.get("status", {}).get("ledger")
