"""Follows every write to the store, and holds the controller's own to the rules."""

from collections import Counter
from contextlib import contextmanager

from jobcore import PODS, ApiError, RecordEvent, WakeAfter, WriteStatus
from tests.simulation import pod_rules, recovery_rules, rest_rules, status_rules, sync_rules
from tests.simulation.history import JobStory, PodStory
from tests.simulation.objects import (
    Violation,
    avoided_nodes,
    has_finished,
    is_dismissed,
    is_forced,
    is_stopped,
    is_tracked,
    memory,
    owner_uid,
    require,
    status_words,
    version_of,
)


class Oracle:
    """It stands in for the API server, which is how it knows the controller's writes from others'.

    A broken rule is kept in `violation`, since raising it would only fail the request.
    """

    def __init__(self, cluster, resource, scenario, is_sharp):
        self.jobs = {}
        self.violation = None
        self.reached = Counter()
        self.writes = 0
        self._api, self._clock, self._note = cluster.api, cluster.clock, cluster.timeline.note
        self._resource, self._scenario, self._is_sharp = resource, scenario, is_sharp
        self._plans = {plan.name: plan for plan in scenario.jobs}
        self._stories = {}  # By pod UID, the latest.
        self._foreign_jobs = set()
        self._foreign_names = set()  # Of pods.
        self._verb = None
        self._versions = {}  # Of every Job and pod, by UID and resourceVersion.
        self._replaced_at = {}  # When each of those versions ceased to be the stored one.
        self._api.subscribe(None, self._on_write)

    def __getattr__(self, name):
        return getattr(self._api, name)

    def create(self, resource, namespace, body):
        return self._request("create", resource, namespace, body)

    def patch(self, *arguments, **options):
        return self._request("patch", *arguments, **options)

    def update_status(self, *arguments):
        return self._request("update_status", *arguments)

    def delete(self, *arguments):
        return self._request("delete", *arguments)

    def on_sync(self, state, actions):
        """Only UIDs and resourceVersions are taken from the state. The rest is the store's."""
        actions = [a for a in actions if not isinstance(a, WriteStatus | RecordEvent | WakeAfter)]
        if not (actions and state.job and state.job.uid in self.jobs):
            return
        with self.judging():
            job, now = self.jobs[state.job.uid], self._clock.now()
            keys = [(each.uid, int(each.resource_version)) for each in (state.job, *state.pods)]
            # The reply to a write that removes a pod has a version that was never stored.
            obj, *pods = (self._versions[key] for key in keys if key in self._versions)
            view = job.view(obj, pods)
            excuses = sync_rules.check_sync(view, actions)
            if excuses:
                job.require(
                    all(self._replaced_at.get(key, now) == now for key in keys),
                    sync_rules.ONLY_SURPLUS,
                    "a sync dismissed pods from a stale view, with no fault to explain that",
                    unless={"stale view: a sync that dismisses": not self._is_sharp()},
                )
            for pod in job.pods:
                pod.surplus_as = excuses.get(pod.uid, pod.surplus_as)
                for action in actions:
                    if hasattr(action, "pod") and action.pod.uid == pod.uid:
                        pod.views[type(action)].append(view)

    def check_at_rest(self):
        with self.judging():
            for job in self.jobs.values():
                rest_rules.check_at_rest(job, self._clock.now())

    def uids(self):
        """Of every Job and pod that it has followed."""
        return {*self.jobs, *self._stories}

    def is_foreign(self, pod):
        """Whether it belongs to a Job that exists, and that another controller manages."""
        return owner_uid(pod) in self._foreign_jobs

    @contextmanager
    def judging(self):
        try:
            yield
        except Exception as error:
            if self.violation is None:
                self.violation = error
                self._note(f"VIOLATION {error}")

    def _request(self, verb, resource, *arguments, **options):
        self.writes += resource.kind != "Lease"
        self._verb = verb
        try:
            return getattr(self._api, verb)(resource, *arguments, **options)
        except ApiError as error:
            if resource in (PODS, self._resource):
                self._note(f"controller: {verb} refused with {error.code}: {error.message[:90]}")
            self.reached[f"refused {verb} {error.code}"] += 1
            for job in self.jobs.values():  # A wide Job rests after any sync.
                job.allow_lag(self._clock.now())
            # A patch for a pod that was replaced is refused over its UID, by design.
            if error.code in (400, 422) and "metadata.uid" not in error.message:
                with self.judging():
                    raise Violation("valid writes", f"{verb}: {error}") from None
            raise
        finally:
            self._verb = None

    def _on_write(self, _, resource, old, new):
        # Whatever else is written before the request returns is the garbage collector's doing.
        verb, self._verb = self._verb, None
        with self.judging():
            if resource in (PODS, self._resource):
                self._keep_versions(old, new)
            if resource == PODS:
                self._on_pod(old, new, verb, self._clock.now())
            elif resource == self._resource:
                self._on_job(old, new, verb, self._clock.now())

    def _keep_versions(self, old, new):
        uid = (new or old)["metadata"]["uid"]
        if old:
            self._replaced_at[uid, version_of(old)] = self._clock.now()
        if new:
            self._versions[uid, version_of(new)] = new

    def _on_job(self, old, new, verb, now):
        meta = (new or old)["metadata"]
        if meta["name"] not in self._plans:
            require(not verb, "hands off", f"the Job {meta['name']} is another's")
            (self._foreign_jobs.add if new else self._foreign_jobs.discard)(meta["uid"])
            return
        if old is None:
            self.jobs[meta["uid"]] = JobStory(
                new, self._plans[meta["name"]], self._scenario, self._is_sharp
            )
        job = self.jobs[meta["uid"]]
        job.update(new, now, ours=bool(verb))
        if verb == "update_status":
            names = {pod.uid: pod.name for pod in job.pods}
            self._note(f"controller: status of {job.name}: {status_words(job.obj, names)}")
            status_rules.check_status(job, old, now, self._is_sharp())
            if waiting := job.has("jobcore.dev/Waiting"):
                self.reached[f"Waiting {waiting['reason']}"] += 1
            if job.finished:
                self.reached[job.finished["reason"]] += 1
                self.reached[f"{job.finished['type']} {self._resource.kind}"] += 1
        elif verb:
            require(verb == "delete", "hands off", f"{verb} of the Job {job.name}")
            recovery_rules.check_expiry(job, now)
            self.reached["expired"] += 1

    def _on_pod(self, old, new, verb, now):
        meta = (new or old)["metadata"]
        if verb:
            self._note(f"controller: {_deed(verb, old, new)} {meta['name']}")
            self.reached[_deed(verb, old, new)] += 1
        joined = new and owner_uid(new) in self.jobs and not (old and owner_uid(old))
        if joined:
            job = self.jobs[owner_uid(new)]
            squatted = old is None and meta["name"] in self._foreign_names
            pod = PodStory(job, new, now, adopted=old is not None, squatted=squatted)
            job.pods.append(pod)
            if pod.uid in self._stories:
                self._stories[pod.uid][1].gone = True  # For the Job that had it before.
            self._stories[pod.uid] = job, pod
            self.reached["second run"] += pod.revenant
            self.reached["pod after the end"] += bool(job.finished)
        elif meta["uid"] not in self._stories:
            self._foreign_names.add(meta["name"])
            # Once its Job is gone, another instance's pod is anybody's to release.
            abandoned = is_tracked(old) and not self.is_foreign(old)
            require(abandoned or not verb, "hands off", f"the pod {meta['name']} is another's")
            return
        job, pod = self._stories[meta["uid"]]
        pod.update(job, new, now, ours=bool(verb))
        job.note_caps_passed(job.obj)
        if verb == "create":
            pod_rules.check_create(job, pod, now, self._is_sharp())
            pod_rules.check_rate(job, now, self._scenario.replicas, self.reached["start"])
            self.reached["more memory"] += memory(new, "limits") != memory(
                job.spec["template"], "limits"
            )
            self.reached["node avoided"] += avoided_nodes(new) != avoided_nodes(
                job.spec["template"]
            )
        elif verb and not joined:
            pod_rules.check_change(job, pod, old, new, verb, now, self._is_sharp())


def _deed(verb, old, new):
    if verb == "create":
        return "create"
    if verb == "delete":
        return "prune" if has_finished(old) else "force" if is_forced(old, new) else "delete"
    if new and owner_uid(old) != owner_uid(new):
        return "adopt" if owner_uid(new) else "disown"
    if new and is_dismissed(new) != is_dismissed(old):
        return "dismiss"
    return "stop" if new and is_stopped(new) != is_stopped(old) else "release"
