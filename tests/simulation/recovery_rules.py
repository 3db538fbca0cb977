"""What the recovery settings promise, as docs/failures.md states them."""

from tests.simulation.objects import (
    annotation,
    avoided_nodes,
    has_finished,
    indexes,
    ledger_text,
    memory,
    require,
)

NOT_TERMINATING_SECONDS = 30


def check_new_pod(job, pod, forerunners):
    """`forerunners` are the failed pods that the controller must have known of, to make it."""
    given = indexes(job.settings.completed_indexes)
    require(pod.index not in given, "completed indexes", f"{pod.name} was given as completed")
    _check_memory(job, pod, forerunners)
    _check_nodes(job, pod, forerunners)


def _check_memory(job, pod, forerunners):
    template, limit = job.spec["template"], memory(pod.obj, "limits")
    first = memory(template, "limits")
    if first is None or job.settings.oom_memory_factor is None:
        require(limit == first, "memory grows", f"{pod.name} does not have the template's limit")
        return
    kin = [each for each in job.pods if each.index == pod.index and each.killed_at]
    possible = {first, *(job.settings.grown(each.killed_at) for each in kin)}
    possible |= {memory(p.obj, "limits") for p in job.pods if p.adopted and p.index == pod.index}
    require(limit in possible, "memory grows", f"{pod.name} has {limit} bytes, not {possible}")
    # A deleted or lost pod may have been counted already when it ran out of memory.
    judged = [each for each in kin if not (each.cut_short and job.replaces_terminating)]
    judged = [each for each in judged if "Lost" not in each.ended_for]
    needed = [job.settings.grown(each.killed_at) for each in judged if each in forerunners]
    if template["spec"]["restartPolicy"] == "OnFailure":  # A restart in place is left alone.
        needed = []
    require(limit >= max(needed, default=0), "memory grows", f"{pod.name} has only {limit} bytes")
    in_ratio = memory(pod.obj, "requests") * first == memory(template, "requests") * limit
    require(in_ratio, "memory grows", f"the request of {pod.name} has lost its ratio to the limit")


def _check_nodes(job, pod, forerunners):
    own = avoided_nodes(job.spec["template"])
    avoided = avoided_nodes(pod.obj)
    require(own <= avoided, "failed nodes", f"{pod.name} has lost the template's affinity")
    failed = [each for each in job.pods if each.actions and job.settings.avoid_failed_nodes]
    innocent = avoided - own - {each.node for each in failed}
    require(not innocent, "failed nodes", f"{pod.name} avoids {innocent}, where nothing failed")
    if (
        job.settings.avoid_failed_nodes
        and job.widest == 1
        and failed[-1:] == forerunners[-1:] != []
    ):
        node = failed[-1].node
        require(node in {None, *avoided}, "failed nodes", f"{pod.name} does not avoid {node}")


def check_lost(job, pod, old, now):
    """The controller has deleted it with no grace period."""
    overdue = not has_finished(old) and now + job.slack >= pod.lost_at(job)
    require(overdue, "lost pods", f"{pod.name} was given up for lost too early")


def check_ignored(job, pod):
    """The controller has released it uncounted."""
    pod.ignored = True
    most = job.settings.max_ignored_failures
    ignored = [each for each in job.pods if each.ignored and each.era == job.era]
    within = most is None or len([each for each in ignored if each.surely_failed]) <= most
    require(within, "ignoring ends", f"{pod.name} was ignored after {most} others")


def check_expiry(job, now):
    expiry = job.settings.expiry(job.obj)
    due = expiry is not None and now + job.slack >= expiry
    require(due, "hands off", f"the Job {job.name} was deleted before its time")


def check_status(job):
    if job.verdict is None and not job.ending:
        require(not job.cancelled, "cancel", "the Job goes on")
        given = {i for i in indexes(job.settings.completed_indexes) if i < job.spec["completions"]}
        require(
            given <= job.completed or not job.status.get("active"),
            "completed indexes",
            "they do not count",
        )
    elif job.verdict and job.verdict["reason"] == "Cancelled":
        told = annotation(job.obj, "jobcore.dev/cancel") in job.verdict["message"]
        require(told, "cancel", "the message lacks the user's text")
    if not job.settings.remembers_more and (ledger := ledger_text(job.obj)):
        require(ledger.startswith('{"v":1,'), "stored format", "the ledger is not version 1")


def check_at_rest(job, leaving, held, now):
    """For a Job whose annotations are sound.

    `leaving` are the pods on their way out, of which those `held` wait for a replacement.
    """
    expiry = job.settings.expiry(job.obj)
    require(expiry is None or now < expiry + job.slack, "converges", "the Job has not expired")
    for pod in leaving:
        is_due = now >= pod.lost_at(job) + job.slack + 1
        require(not is_due or pod in held, "lost pods", f"{pod.name} is still there")
    stuck = [p for p in leaving if now >= p.grace_ends + NOT_TERMINATING_SECONDS + job.slack + 1]
    held_up = job.verdict or (not job.replaces_terminating and not job.spec.get("suspend"))
    alone = not any(pod.live for pod in job.pods) and stuck == leaving
    if stuck and held_up and alone and not job.finished and not job.settings.terminating_timeout:
        waiting = job.has("jobcore.dev/Waiting") or {"reason": None}
        named = waiting["reason"] == "PodNotTerminating" and any(
            str(pod.node) in waiting["message"] for pod in stuck
        )
        # Another slot may be waiting out a retry delay, which is as true.
        told = named or (waiting["reason"] and not job.verdict and job.widest > 1)
        require(told, "prompt status", f"the Job does not say that {stuck[0].name} will not end")
