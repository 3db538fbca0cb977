"""What must hold whenever the controller creates or changes a pod.

`sharp` says that no fault so far could have hidden a change from the controller or delayed one of
its writes. Rules that ask for it are the ones that no controller could keep otherwise.

sync_rules.py has judged the decision behind each write already. These rules judge its effect.
"""

from jobcore import DeletePod, ReleasePod, StopPod
from tests.simulation import recovery_rules
from tests.simulation.objects import (
    has_finished,
    is_deleting,
    is_dismissed,
    is_forced,
    is_live,
    is_spoiled,
    is_stopped,
    is_tracked,
    is_used_up,
    ordinal_of,
    owner_uid,
    require,
    stored_ledger,
)
from tests.simulation.sync_rules import ONLY_SURPLUS

BURST = 3


def check_create(job, pod, now, sharp):
    job.require(
        not pod.revenant,
        "no runaway",
        f"{pod.name} ran again with no write in doubt",
        unless={"second run: late write or stale view": not sharp},
    )
    _check_not_spoiled(job, pod, now, sharp)
    if not sharp:
        job.passed_over |= _passed_over(job, pod)
    if not pod.name_reused:
        _check_room(job, pod, sharp)
        forerunners = _forerunners(job, pod, now, sharp)
        # Otherwise another pod's success, seen late, may have reset the delay.
        if sharp or job.widest == 1 or job.per_index is not None:
            _check_delay(job, pod, forerunners, now, sharp)
        recovery_rules.check_new_pod(job, pod, forerunners)


def check_rate(job, now, replicas, starts):
    """Whatever becomes of its pods, a Job that gets nowhere makes about one a second for each slot.

    Each controller has a burst to spend when it starts, and again after any progress.
    """
    progress = sum(pod.succeeded_at is not None for pod in job.pods) + len(job.ever_failed)
    bursts = starts + replicas * progress
    made = [pod.joined_at for pod in job.pods if not pod.adopted]
    for count, since in enumerate(reversed(made), 1):
        allowed = job.widest * ((1 + BURST) * bursts + replicas * (now - since))
        require(count <= allowed + 1, "no runaway", f"{count} pods in {now - since:.1f}s")


def _passed_over(job, pod):
    """The lower indexes that have grown. A controller that was refused one skips it, alone."""
    if not (job.indexed and job.meets_quota and job.settings.oom_memory_factor):
        return set()
    grown = {each.index for each in job.pods if each.killed_at and (each.index or 0) < pod.index}
    return grown - job.completed - job.failed_indexes


def _check_room(job, pod, sharp):
    """A pod under a new name needs a place that no other pod holds or has filled."""
    ours = [p for p in job.pods if not (p.name_reused or p.adopted or p.left or p.dismissed)]
    unfailed = [p for p in ours if "Failed" not in p.phases and p.recorded != "failed"]
    unfailed = [p for p in unfailed if "Ignore" not in p.actions]
    # With no room in the ledger, a failure is recorded only after its replacement is made.
    unfailed = [p for p in unfailed if not (job.cramped and p.actions)]
    # To a controller whose Job is stale, a failed second run frees the place of the first.
    rerun = {p.name for p in job.pods if p.revenant and p.actions}
    unfailed = [p for p in unfailed if p.name not in rerun]
    # An elastic Job may shed an index and take it up again, with its old pod still about.
    unfailed = [p for p in unfailed if p.era == job.era or not job.indexed]
    holders = [p for p in unfailed if p.succeeded_at is None and not job.has_result_of(p)]
    undisputed = [p for p in holders if p.index not in job.disputed_indexes()]
    unskipped = [p for p in undisputed if sharp or p.index not in job.skippable_indexes()]
    floor = 0 if sharp else stored_ledger(job.obj).get("floor", 0)
    hidden = "pod too many: an unseen pod is below the floor"

    def above_floor(pods):
        return [p for p in pods if ordinal_of(p.obj) >= floor]

    job.require(
        len(holders) <= job.widest,
        "no runaway",
        f"over parallelism {job.widest}: {' '.join(each.name for each in holders)}",
        unless={
            "pod too many: rivals dispute a name": len(undisputed) <= job.widest,
            "pod too many: an index was skipped": len(unskipped) <= job.widest,
            hidden: len(above_floor(holders)) <= job.widest,
        },
    )
    if job.indexed:
        twins = [each.name for each in unfailed if each.index == pod.index]
        require(len(twins) <= 1, "no runaway", f"index {pod.index} has {' and '.join(twins)}")
        require(pod.index < job.most_completions, "no runaway", f"{pod.name} is out of range")
    elif "completions" in job.spec:
        job.require(
            len(unfailed) <= job.spec["completions"],
            "no runaway",
            f"{len(unfailed)} pods have succeeded or still may",
            unless={hidden: len(above_floor(unfailed)) <= job.spec["completions"]},
        )


def _forerunners(job, pod, now, sharp):
    """The failures that the controller must have seen, to have made this pod."""
    # A name shows knowledge of its own index's earlier pods, and of no other's.
    if not sharp and (job.indexed or job.widest > 1):
        rivals = [each for each in job.pods if job.indexed and each.index == pod.index]
    else:
        rivals = job.pods
    failed = [p for p in rivals if p.surely_failed and p.delay_from > job.era_began]
    failed = [p for p in failed if p.recorded or not (p.shed or p.index in job.ever_completed)]
    own_place = [each for each in failed if job.indexed and each.index == pod.index]
    return [each for each in failed if job.widest == 1 or each.failed_at < now or each in own_place]


def _check_delay(job, pod, forerunners, now, sharp):
    rivals = [each for each in job.pods if job.per_index is None or each.index == pod.index]
    since = max((each.resets_delay_at(now, sharp) for each in rivals), default=0)
    run = [each for each in forerunners if each in rivals and each.delay_from > since]
    if run:
        due = max(each.delay_from for each in run) + job.settings.delay(len(run))
        early = f"{pod.name} came {due - now:g}s early after {len(run)} failures"
        require(now + job.slack >= due - 1e-3, "retry delay", early)


def check_change(job, pod, old, new, verb, now, sharp):
    """`pod` already has this write entered, and `old` is the version that it replaced."""
    if verb == "delete" and is_forced(old, new):
        recovery_rules.check_lost(job, pod, old, now)
        _check_not_spoiled(job, pod, now, sharp, DeletePod)
    elif verb == "delete":
        _check_delete(job, pod, old, now)
        if has_finished(old) or ("nodeName" in old["spec"] and not is_dismissed(old)):
            _check_not_spoiled(job, pod, now, sharp, DeletePod)
    elif new and is_stopped(new) and not is_stopped(old):
        require(is_live(old), "evidence kept", f"{pod.name} was stopped after its end")
        in_doubt = any(is_spoiled(view.job) for view in pod.views[StopPod])
        stops = job.on_failure != "Delete" or job.cancelled or in_doubt
        if not (stops and _is_casualty(job, pod, StopPod)):
            require(job.is_overdue(old, now), "evidence kept", f"{pod.name} was stopped")
            _check_not_spoiled(job, pod, now, sharp, StopPod)
    elif new and is_dismissed(new) and not is_dismissed(old):
        _check_dismissal(job, pod, old)
    else:
        if is_tracked(old) and not is_tracked(new):
            _check_release(job, pod)
        if new and owner_uid(old) == job.uid and owner_uid(new) is None:
            require(pod.left and not old["metadata"].get("labels"), "none missed", "disowned")


def _check_not_spoiled(job, pod, now, sharp, ending=None):
    """`ending` is the kind of action that ended the pod. sync_rules.py knows a create's view."""
    seemed_sound = not ending or any(not is_spoiled(view.job) for view in pod.views[ending])
    job.require(
        job.spoiled_at in (None, now),
        "bad annotation",
        f"{pod.name} was made or destroyed under a bad annotation",
        unless={"bad annotation: not yet seen": seemed_sound and not sharp},
    )


def _check_delete(job, pod, old, now):
    if has_finished(old):
        prunes = job.settings.keep_failed_pods is not None and old["status"]["phase"] == "Failed"
        require(prunes, "evidence kept", f"{pod.name} was deleted after it had finished")
        require(not is_tracked(old), "none missed", f"{pod.name} was pruned before its release")
        _check_pruning(job, pod, job.settings.keep_failed_pods)
    elif not is_dismissed(old) and not is_deleting(old):
        scheduled = "nodeName" in old["spec"]
        kept = scheduled and job.on_failure != "Delete"
        require(not kept, "evidence kept", f"{pod.name} was deleted under {job.on_failure}")
        timed_out = not scheduled and job.is_overdue(old, now)
        is_due = timed_out or _is_casualty(job, pod, DeletePod)
        require(is_due, "evidence kept", f"{pod.name} was deleted")


def _check_pruning(job, pod, keep):
    # A lagging view may not yet show that a failed pod has left the Job.
    failed = [p for p in job.pods if "Failed" in p.phases or p.obj["status"]["phase"] == "Failed"]
    require(
        len(failed) > keep, "evidence kept", f"{pod.name} was one of only {len(failed)} failures"
    )
    # Pods that run one after another, undisturbed, fail in the order of their creation.
    if keep and job.widest == 1 and not job.indexed:
        disturbed = any(p.adopted or p.name_reused or p.flipped or p.cut_short for p in failed)
        job.require(
            pod in failed[1 : len(failed) - keep + 1],
            "evidence kept",
            f"{pod.name} was the first or a latest failure",
            unless={"prune: failures are out of order": disturbed},
        )


def _is_casualty(job, pod, ending):
    if not job.has("FailureTarget"):
        return False
    return job.finished or _is_accounted_for(job, pod, ending)


def _check_dismissal(job, pod, old):
    require(is_live(old), "none missed", f"{pod.name} was dismissed after it had ended")
    require(pod.surplus_as, ONLY_SURPLUS, f"{pod.name} was dismissed, though no sync asked for it")
    job.excuses[f"dismiss: {pod.surplus_as}"] += 1


def _check_release(job, pod):
    if job.ending or job.finished or pod.left or _is_accounted_for(job, pod, ReleasePod):
        return
    if pod.cut_short and job.has("SuccessCriteriaMet"):
        return  # A pod that a success cuts short counts as nothing.
    early = f"{pod.name} was released before the Job recorded it"
    require("Ignore" in pod.actions, "none missed", early)
    recovery_rules.check_ignored(job, pod)


def _is_accounted_for(job, pod, action):
    """The Job has the pod's result, or had no use for one when a sync asked for this action."""
    if pod.recorded or pod.ignored_casualty or pod.index in job.completed | job.failed_indexes:
        return True
    excuses = (_why_uncounted(job, pod, view) for view in pod.views[action])
    if excuse := next(filter(None, excuses), None):
        job.excuses[f"uncounted: {excuse}"] += 1
    return bool(excuse)


def _why_uncounted(job, pod, view):
    seen = next(each for each in view.pods if each.uid == pod.uid)
    excuse = view.why_unwanted(seen)
    if excuse == "index out of range" and not pod.shed:
        return None  # The view is older than the scale-up that gave the pod its index.
    if not excuse and pod.shed and (is_used_up(view.job, seen.obj) or not view.ledger_is_whole):
        return "index was out of range"
    return excuse
