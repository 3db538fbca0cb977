"""What really happened, read from the store's writes."""

from tests.simulation.objects import (
    BAD_ANNOTATION,
    annotation,
    condition,
    container_statuses,
    has_finished,
    indexes,
    is_deleting,
    is_dismissed,
    is_live,
    is_stopped,
    ledger_text,
    owner_uid,
    seconds,
    uncounted,
)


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
            self.actions.add(job.settings.action_on(job.spec, pod))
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
    def __init__(self, obj, settings):
        self.uid, self.name = obj["metadata"]["uid"], obj["metadata"]["name"]
        self.settings = settings
        self.obj, self.spec, self.status = obj, obj["spec"], {}
        self.indexed = self.spec.get("completionMode") == "Indexed"
        self.per_index = self.spec.get("backoffLimitPerIndex")
        self.replaces_terminating = not settings.awaits_final_phase(self.spec)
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
        dropped = not ours and ledger_text(old) and not ledger_text(self.obj)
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
