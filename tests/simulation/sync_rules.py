"""What must hold of one sync's decisions, given the versions of the Job and pods that it saw.

A view may be stale, and a write may land late. Neither excuses a decision that was wrong in its
own view. The simulation and the exhaustive search share these rules.
"""

from collections import Counter
from typing import NamedTuple

from attrs import frozen

from jobcore import CreatePod, DeletePod, DismissPod, StopPod
from tests.simulation.objects import (
    condition,
    finished_indexes,
    index_of,
    is_deleting,
    is_dismissed,
    is_live,
    is_spoiled,
    is_tracked,
    is_used_up,
    owner_uid,
    require,
    status_indexes,
    total,
    uncounted,
)

ONLY_SURPLUS = "only surplus pods are dismissed"
ONE_ENDING = "a pod is ended in one way"


class SeenPod(NamedTuple):
    """The version of a pod that a sync was given, and what its judge knows of the pod's past."""

    obj: dict
    counted: bool  # The Job, in the version that the sync was given, has its result.
    name_reused: bool  # An earlier pod had its name.
    is_live_now: bool  # In the store, whatever this version says.
    overtaken: bool = False  # Its index has had a later attempt.

    @property
    def uid(self):
        return self.obj["metadata"]["uid"]

    def why_name_may_be_used_up(self):
        if self.name_reused:
            return "name used before"
        if self.overtaken:
            return "attempt overtaken"
        return "pod has ended since" if is_live(self.obj) and not self.is_live_now else None


@frozen
class View:
    job: dict
    pods: list
    ledger_is_whole: bool  # If not, a controller may know more than the stored ledger, or less.

    @property
    def indexed(self):
        return self.job["spec"].get("completionMode") == "Indexed"

    def own_pods(self):
        uid = self.job["metadata"]["uid"]
        return [p for p in self.pods if owner_uid(p.obj) == uid and p.obj["metadata"].get("labels")]

    def live_pods(self):
        return [pod for pod in self.own_pods() if is_live(pod.obj)]

    def why_no_pods(self):
        """Why the Job wants no pod at all, if it wants none."""
        if condition(self.job, "SuccessCriteriaMet"):
            return "Job succeeded"
        return "Job suspended" if self.job["spec"].get("suspend") else None

    def why_unwanted(self, pod):
        """Why the Job may have no use for a result from this pod, by what a controller recalls."""
        if reason := self.why_surely_unwanted(pod):
            return reason
        reason = pod.why_name_may_be_used_up()
        return f"{reason}, from memory" if reason and not self.ledger_is_whole else None

    def why_surely_unwanted(self, pod):
        index = index_of(pod.obj)
        if self.indexed and (index is None or index >= self.job["spec"]["completions"]):
            return "index out of range"
        if self.indexed and index in finished_indexes(self.job):
            return "index finished"
        # A ledger's word is not enough: the controller wrote it.
        return pod.why_name_may_be_used_up() if is_used_up(self.job, pod.obj) else None

    def new_results(self, phase, *, twice=False):
        """The pods in that phase that the Job has yet to count. `twice` forgets what it counted."""
        pods = [p for p in self.own_pods() if p.obj["status"].get("phase") == phase]
        pods = [p for p in pods if is_tracked(p.obj) and not is_dismissed(p.obj)]
        return [p for p in pods if not is_used_up(self.job, p.obj) and (twice or not p.counted)]

    def successes(self, *, twice=False):
        """Those in the status and those in sight."""
        pods = self.new_results("Succeeded", twice=twice)
        if self.indexed:
            new = {index_of(pod.obj) for pod in pods} & set(range(self.job["spec"]["completions"]))
            return len(status_indexes(self.job, "completedIndexes") | new)
        new = {pod.uid for pod in pods} - {*uncounted(self.job, "succeeded")}
        return total(self.job, "succeeded") + len(new)


def check_sync(view, actions):
    """Returns the excuse for each dismissal, by the pod's UID."""
    endings = [each for each in actions if isinstance(each, DismissPod | StopPod | DeletePod)]
    for name, count in Counter(each.pod.name for each in endings).items():
        ways = " and ".join(type(each).__name__ for each in endings if each.pod.name == name)
        require(count == 1, ONE_ENDING, f"one sync asks for {ways} of {name}")
    if creates := [each for each in actions if isinstance(each, CreatePod)]:
        _check_creates(view, creates)
    dismissed = [each.pod for each in endings if isinstance(each, DismissPod)]
    return _excuse_dismissals(view, dismissed) if dismissed else {}


def _check_creates(view, creates):
    job, spec = view.job, view.job["spec"]
    names = " ".join(each.name for each in creates)
    require(not is_spoiled(job), "bad annotation", f"{names} made under a bad annotation")
    over = view.why_no_pods() or condition(job, "FailureTarget") or is_deleting(job)
    require(not over, "no runaway", f"{names} made for a Job that wants no pod")
    running = [pod for pod in view.live_pods() if not view.why_unwanted(pod)]
    done = len(status_indexes(job, "completedIndexes")) if view.indexed else total(job, "succeeded")
    if "completions" in spec:
        wanted = min(spec["parallelism"], spec["completions"] - done)
    else:
        wanted = 0 if done else spec["parallelism"]
    fits = len(running) + len(creates) <= wanted
    require(fits, "no runaway", f"{names} made beside {len(running)}, where {wanted} are wanted")
    if view.indexed:
        taken = finished_indexes(job) | {index_of(pod.obj) for pod in running}
        for create in creates:
            index = index_of(create.manifest)
            is_free = index < spec["completions"] and index not in taken
            require(is_free, "no runaway", f"{create.name} was made, though its index needs none")
            taken.add(index)


def _excuse_dismissals(view, dismissed):
    """Each dismissal is judged among the pods that the earlier ones leave."""
    live, excuses = {pod.uid: pod for pod in view.live_pods()}, {}
    for each in dismissed:
        require(each.uid in live, ONLY_SURPLUS, f"{each.name} was not a live pod of the Job")
        failed = condition(view.job, "FailureTarget")
        require(not failed, ONLY_SURPLUS, f"{each.name} was dismissed from a Job that had failed")
        excuses[each.uid] = _why_surplus(view, live.pop(each.uid), live.values())
        needed = f"{each.name} was dismissed, though the Job needs it"
        require(excuses[each.uid], ONLY_SURPLUS, needed)
    return excuses


def _why_surplus(view, pod, others):
    if reason := view.why_no_pods() or view.why_unwanted(pod):
        return reason
    spec = view.job["spec"]
    others = [each for each in others if not view.why_surely_unwanted(each)]
    places = {index_of(each.obj) if view.indexed else each.uid for each in others}
    if view.indexed:
        succeeded = {index_of(each.obj) for each in view.new_results("Succeeded")}
        if index_of(pod.obj) in succeeded:
            return "index has just succeeded"
        if index_of(pod.obj) in places:
            return "index has another pod"
        if view.ledger_is_whole:  # Otherwise a controller may recall that a success does not count.
            places -= succeeded
    if "completions" not in spec:  # After a work queue's first success, its pods all run on.
        is_over = len(places) >= spec["parallelism"] and not total(view.job, "succeeded")
        return "over parallelism" if is_over else None
    if len(places) >= spec["parallelism"]:
        return "over parallelism"
    if len(places) + view.successes() >= spec["completions"]:
        return "over completions"
    if not view.ledger_is_whole and len(places) + view.successes(twice=True) >= spec["completions"]:
        return "success seen twice"
    return None
