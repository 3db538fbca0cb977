"""What really happened, read from the store's writes."""

from collections import Counter, defaultdict, deque

from tests.simulation.objects import (
    annotation,
    condition,
    container_statuses,
    deadline,
    finished_indexes,
    has_finished,
    indexes,
    is_deleting,
    is_dismissed,
    is_live,
    is_spoiled,
    is_stopped,
    is_tracked,
    ledger_text,
    memory,
    ordinal_of,
    owner_uid,
    require,
    seconds,
    stored_ledger,
    total,
    version_of,
)
from tests.simulation.settings import ran_out_of_memory
from tests.simulation.sync_rules import SeenPod, View

_NEVER = float("inf")
_FINAL = {"Succeeded", "Failed"}
_GATHERING = 1.001  # How long a wide Job's progress may wait for a write.
_REST_AFTER_REDOING = 1.001  # The controller rests so long after it redoes an undone write.
_REST_AFTER_TAMPERING = 2 * _REST_AFTER_REDOING  # It may be resting already.


class PodStory:
    """One pod's time with one Job. A controller may act on any version that the pod has had."""

    def __init__(self, job, pod, now, *, adopted, squatted):
        self.uid, self.name = pod["metadata"]["uid"], pod["metadata"]["name"]
        index = annotation(pod, "batch.kubernetes.io/job-completion-index")
        self.index = int(index) if job.indexed and index else None
        self.ordinal = None if adopted else ordinal_of(pod)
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
        self.success_counted_at = None
        self.phases = set()
        self.delay_from = None  # The earliest time from which Kubernetes would count a delay.
        self.actions = set()  # What the failure rules say of the versions that count as failures.
        self.ended_for = {None}  # The reasons for which the controller may have ended it.
        self.endings = []  # Its versions that were on their way out, with no final phase.
        self.grace_ends = _NEVER
        self.killed_at = None  # The memory limit at which it ran out of memory.
        self.ignored = False  # It was released uncounted, since a rule ignores its failure.
        self.forfeited = (
            False  # It vanished for want of its finalizer. It may still use up a retry.
        )
        self.restarts = 0
        self.changed_at = now
        self.recorded = None
        self.recorded_in = _NEVER  # The Job's first version to have its result.
        self.drops_when_recorded = 0
        self.ignored_casualty = self.ever_ignorable = False
        self.views = defaultdict(list)  # Of the syncs that asked for each kind of action on it.
        self.surplus_as = None  # The excuse of the latest sync that asked to dismiss it.
        self.shed = job.indexed and (self.index is None or self.index >= job.spec["completions"])

    def seen_as(self, obj, job, job_version):
        attempts = (p.ordinal or 0 for p in job.pods if job.indexed and p.index == self.index)
        overtaken = self.ordinal is not None and self.ordinal < max(attempts, default=0)
        counted = self.recorded_in <= job_version
        return SeenPod(obj, counted, self.name_reused, self.live, overtaken)

    def update(self, job, new, now, *, ours):
        self.note_if_lost(job, now)
        job.allow_lag(now)
        old, self.gone = self.obj, new is None
        pod = self.obj = new or old
        self.changed_at = self.changed_at if has_finished(old) else now
        self.forfeited |= not ours and is_tracked(old) and not is_tracked(new)
        selected = owner_uid(pod) == job.uid and pod["metadata"].get("labels")
        if self.left or self.forfeited or not selected:
            self.left = True
            return
        self.dismissed = is_dismissed(pod)
        self.restarts = sum(each["restartCount"] for each in container_statuses(pod))
        self.phases.add(phase := pod["status"].get("phase"))
        if not has_finished(pod) and (is_deleting(pod) or is_stopped(pod)):
            self._note_ending(job, now, ours)
        self.ever_ignorable |= "Ignore" in self.present_actions(job)
        if phase == "Failed" and ran_out_of_memory(pod):
            self.killed_at = memory(pod, "limits")
        awaits_phase = not job.replaces_terminating and self.node and "Lost" not in self.ended_for
        if phase == "Succeeded":
            changed = self.succeeded_at is None or old["status"].get("phase") != phase
            self.succeeded_at = now if changed else self.succeeded_at
        elif phase == "Failed" or (self.cut_short and not awaits_phase):
            ran = condition(old, "Ready") if self.cut_short else not has_finished(old)
            ran = ran and container_statuses(pod)  # A pod that its kubelet refused has no times.
            self.actions |= self.present_actions(job)
            self._note_failure(job, now, time_is_known=ran and not self.adopted)

    def note_if_lost(self, job, now):
        """No write marks the moment at which a pod is lost. A stale view may miss a timely end."""
        if now + job.slack < self.lost_at(job) or "Lost" in self.ended_for:
            return
        if (self.present and not has_finished(self.obj)) or not job.is_sharp():
            self.actions |= {
                job.settings.action_on(job.spec, each, reason)
                for each in self.endings
                # A stopped pod has only the reason for which it was stopped.
                for reason in (self.ended_for if is_stopped(each) else ["Lost"])
            }
            self.ended_for = {"Lost", *self.ended_for}
            if self.delay_from and not self.recorded:  # Its true end may have gone unseen.
                self.delay_from = seconds(self.obj["metadata"]["creationTimestamp"])
            self._note_failure(job, now, time_is_known=False)

    def _note_failure(self, job, now, *, time_is_known):
        if self.failed_at is None:
            created = seconds(self.obj["metadata"]["creationTimestamp"])
            self.failed_at, self.delay_from = now, int(now) if time_is_known else created

    def _note_ending(self, job, now, ours):
        pod, meta = self.obj, self.obj["metadata"]
        if ours and not self.cut_short and job.is_overdue(pod, now):
            self.ended_for = {"PendingTimeout", *([None] if job.has("FailureTarget") else [])}
        self.cut_short = True
        self.endings.append(pod)
        ends = [self.grace_ends]
        if is_deleting(pod):
            ends.append(seconds(meta["deletionTimestamp"]))
        if is_stopped(pod):
            stopped_at = seconds(annotation(pod, "jobcore.dev/stopped-at"))
            ends.append(min(stopped_at, now) + pod["spec"]["terminationGracePeriodSeconds"])
        self.grace_ends = min(ends)

    def resets_delay_at(self, now, sharp):
        """A success that is seen late also forgives the failures that were counted before it."""
        if self.succeeded_at is None or sharp:
            return self.succeeded_at or 0
        awaits_count = self.present and is_tracked(self.obj) and not self.dismissed
        return self.success_counted_at or (now if awaits_count else self.succeeded_at)

    def present_actions(self, job):
        return {job.settings.action_on(job.spec, self.obj, reason) for reason in self.ended_for}

    def lost_at(self, job):
        return self.grace_ends + (job.settings.terminating_timeout or _NEVER)

    @property
    def node(self):
        return self.obj["spec"].get("nodeName")

    @property
    def present(self):
        return not (self.gone or self.left)

    @property
    def live(self):
        return self.present and is_live(self.obj)

    @property
    def flipped(self):
        return self.phases >= _FINAL

    @property
    def left_with_result(self):
        """It left the Job after its end, and before that was stored."""
        has_ended = bool(self.phases & _FINAL or self.actions)
        return self.left and has_ended and not (self.recorded or self.success_counted_at)

    @property
    def surely_failed(self):
        """No version of it could be taken for anything but a failure that delays the next pod."""
        doubtful = self.dismissed or self.left or self.name_reused or self.adopted
        return self.failed_at is not None and self.succeeded_at is None and not doubtful


class JobStory:
    def __init__(self, obj, plan, scenario, is_sharp):
        self.is_sharp = is_sharp
        self.uid, self.name = obj["metadata"]["uid"], obj["metadata"]["name"]
        self.settings = settings = plan.settings
        self.slack = scenario.slack
        # A controller that hears every reply and never dies remembers the ledger for itself.
        self._needs_stored_ledger = not scenario.is_steady
        self._has_little_room = plan.ledger_room is not None
        self._caps, self._replicas = scenario.caps, scenario.replicas
        self.caps_passed = set()  # The names of the caps that its ledger has outgrown.
        self._statuses = deque(maxlen=16)
        self.obj, self.spec, self.status = obj, obj["spec"], {}
        self.indexed = self.spec.get("completionMode") == "Indexed"
        self.per_index = self.spec.get("backoffLimitPerIndex")
        self.replaces_terminating = not settings.awaits_final_phase(self.spec)
        self.pods = []
        self.gone = False
        self.widest = 0  # The highest parallelism that it has had.
        self.most_completions = self.spec.get("completions", 0)
        self.era = 0  # Rises when the ledger is dropped or indexes are shed, which frees names.
        self.era_began = 0
        self.drops = 0  # Of the ledger.
        self.busy = scenario.busy
        self.behind_until = 0  # Until then, its status may lag although no fault is in effect.
        self.records = {"succeeded": [], "failed": []}
        self.spoiled_at = None  # Since when it has had a bad annotation.
        self.tampered = False  # Somebody else has changed its ledger.
        self.excuses = Counter()  # How often each has been used.
        self.ever_completed, self.ever_failed = set(), set()
        self.meets_quota = scenario.faults.quota > 0
        self.passed_over = set()  # Indexes whose larger pod may have been refused, and so waited.

    def update(self, new, now, *, ours):
        old, self.gone = self.obj, new is None
        self.obj = new or old
        before, self.spec, self.status = self.spec, self.obj["spec"], self.obj.get("status", {})
        shed = self.spec.get("completions", 0) < before.get("completions", 0)
        tampered = not ours and ledger_text(old) != ledger_text(self.obj)
        forgets = self.note_caps_passed(old) and ours
        dropped = forgets or (self._needs_stored_ledger and (tampered or (ours and self.cramped)))
        self.allow_lag(now, _REST_AFTER_TAMPERING if tampered else 0)
        if ours and self._may_be_disputed:
            self.allow_lag(now, _REST_AFTER_REDOING * (self.status in self._statuses))
            self._statuses.append(self.status)
        if shed or dropped:
            self.era, self.era_began = self.era + 1, now
        self.drops += bool(dropped)
        self.tampered |= tampered
        if not self.spec.get("suspend"):
            self.widest = max(self.widest, self.spec["parallelism"])
        self.most_completions = max(self.most_completions, self.spec.get("completions", 0))
        for pod in self.pods:
            pod.note_if_lost(self, now)
            pod.shed |= self.indexed and (pod.index or 0) >= self.spec["completions"]
        if not is_spoiled(self.obj):
            self.spoiled_at = None
        elif self.spoiled_at is None:
            self.spoiled_at = now
        self.completed = indexes(self.status.get("completedIndexes"))
        self.failed_indexes = indexes(self.status.get("failedIndexes"))
        self.ever_completed |= self.completed
        self.ever_failed |= self.failed_indexes

    def note_caps_passed(self, old):
        """Returns whether names or UIDs have gone from the ledger since the Job's `old` version.

        Those are gone from a controller's memory too. Indexes that do not fit are not.
        """
        if not self._caps:
            return False
        before, ledger = stored_ledger(old), stored_ledger(self.obj)
        uids = ledger.get("uids", ())
        lost = {
            "MAX_RANGES": ledger.get("floor", 0) > before.get("floor", 0),
            "MAX_UIDS": len(uids) == self._caps["MAX_UIDS"]
            and not {*before.get("uids", ())} <= {*uids},
        }
        self.caps_passed |= {name for name in lost if lost[name]}
        rows = {pod.index for pod in self.pods if pod.ordinal or not pod.live}
        rows |= {*map(int, ledger.get("indexes", ()))}
        rows &= set(range(self.spec.get("completions", 0))) - finished_indexes(self.obj)
        if len(rows) > self._caps["MAX_INDEXES"]:
            self.caps_passed.add("MAX_INDEXES")
        return any(lost.values())

    @property
    def cramped(self):
        """Whether its stored ledger may have had to leave something out."""
        return self._has_little_room or bool(self.caps_passed)

    @property
    def _may_be_disputed(self):
        """Two controllers may remember different ledgers, where it has no room to settle that."""
        return self.cramped and self._replicas > 1

    def view(self, obj, pods):
        """What a sync saw: this version of the Job, and these versions of pods."""
        stories, version = {pod.uid: pod for pod in self.pods}, version_of(obj)
        seen = [
            story.seen_as(pod, self, version)
            for pod in pods
            if (story := stories.get(pod["metadata"]["uid"]))
        ]
        return View(obj, seen, ledger_is_whole=not (self.tampered or self.cramped))

    def require(self, holds, promise, message, *, unless):
        """`unless` says of each excuse whether it applies. The first that is needed is counted."""
        if not holds:
            excuse = next((name for name, applies in unless.items() if applies), None)
            require(excuse, promise, message)
            self.excuses[excuse] += 1

    def allow_lag(self, now, seconds=0):
        """After a change to it or to one of its pods, or a refused write."""
        seconds = max(seconds, _GATHERING if self.busy else 0)
        self.behind_until = max(self.behind_until, now + seconds)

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

    @property
    def cancelled(self):
        return annotation(self.obj, "jobcore.dev/cancel") is not None

    @property
    def on_failure(self):
        """What becomes of its live pods once it has failed."""
        by_cancel = (self.verdict or {}).get("reason") == "Cancelled"
        waits = self.settings.on_failure == "Finish"
        return "Stop" if by_cancel or (self.cancelled and waits) else self.settings.on_failure

    def total(self, result):
        return total(self.obj, result)

    @property
    def successes(self):
        """After a scale-down, status.succeeded may have to stay above the indexes that remain."""
        return len(self.completed) if self.indexed else self.total("succeeded")

    def is_overdue(self, pod, now):
        limit = self.settings.pending_timeout
        if limit is None or pod["status"]["phase"] != "Pending":
            return False
        return now + self.slack >= seconds(pod["metadata"]["creationTimestamp"]) + limit

    def skippable_indexes(self):
        """Those that one controller may skip for the next index, while another runs them."""
        doubtful = (
            pod
            for pod in self.pods
            if pod.flipped or pod.left_with_result or (pod.adopted and pod.phases & _FINAL)
        )
        return self.passed_over | {pod.index for pod in doubtful} - {None}

    def disputed_indexes(self):
        """A second run of a name has a result for one controller, and none for its rival."""
        reruns = (
            pod for pod in self.pods if pod.name_reused and (pod.phases & _FINAL or pod.actions)
        )
        return {pod.index for pod in reruns} - {None} if self._may_be_disputed else set()

    def has_result_of(self, pod):
        return bool(pod.recorded) or pod.index in self.completed | self.failed_indexes

    def deadline(self):
        return deadline(self.obj)
