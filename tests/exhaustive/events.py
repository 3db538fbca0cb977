"""All that can change the cluster: a request that lands, a kubelet, a person, and time."""

from tests.exhaustive import judge, kubelet, server
from tests.exhaustive.cluster import START, Cluster
from tests.exhaustive.documents import document, merged, remembered
from tests.simulation.objects import (
    LEDGER,
    has_finished,
    is_finished_job,
    is_live,
    is_tracked,
    ledger_text,
)

_JOB_UID = "job-uid"


def first_cluster(case, failures):
    meta = {"namespace": "default", "name": "job", "uid": _JOB_UID}
    meta |= {
        "creationTimestamp": server.timestamp(START),
        "annotations": case.settings.annotations(),
    }
    if case.custom:
        job = {"apiVersion": "jobcore.dev/v1alpha1", "kind": "BatchJob", "spec": case.spec}
    else:
        labels = {"batch.kubernetes.io/controller-uid": _JOB_UID}
        added = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}
        spec = merged(case.spec, {**added, "managedBy": "jobcore.dev/controller"})
        job = {"apiVersion": "batch/v1", "kind": "Job", "spec": spec}
    return Cluster(case, START, document({**job, "metadata": meta, "status": {}})).but(
        failures_left=failures
    )


def tampers_with_ledger(case):
    return "applies the export" in case.deeds or "strips the ledger" in case.deeds


def target_of(cluster, request):
    return cluster.pod(request.name) if request.resource.kind == "Pod" else cluster.job


@remembered
def land(cluster, write, excuses):
    """The cluster after the controller's write, and the HTTP status of a refusal."""
    request = write.request
    old = target_of(cluster, request)
    if code := server.refusal(request, old):
        return cluster, code
    if request.verb == "update_status":
        after = cluster.but(job=server.with_status(old, request.body))
        return judge.status_written(after, old.json, write.pods_seen, excuses), None
    if old is cluster.job and old:
        judge.job_deleted(cluster)
        return _without_job(cluster), None
    if request.verb == "create":
        uid = f"{request.name}/{sum(run.name == request.name for run in cluster.runs)}"
        running = not cluster.case.starts_pending
        pod = kubelet.admitted(request.body, uid, cluster.now, running=running)
        cluster = judge.pod_created(cluster.with_pod(pod.name, pod), pod, excuses)
        return (cluster if cluster.job else _without_job(cluster)), None
    if request.verb == "patch":
        new = server.patched(old, request.body)
    else:
        new = server.deleted(old, cluster.now, request.body.get("gracePeriodSeconds"))
    cluster = judge.pod_written(cluster, old, new, request, excuses)
    return _with_version(cluster, old, new), None


@remembered
def at(cluster, now):
    return judge.time_passed(cluster.but(now=now))


@remembered
def outside_events(cluster):
    """What kubelets can do next, and what people can: pairs of a description and a cluster."""
    return tuple(_kubelet_events(cluster)), tuple(_next_deeds(cluster))


def _kubelet_events(cluster):
    case = cluster.case
    failures = case.ways_to_fail if cluster.failures_left else ()
    for pod in cluster.pods:
        for change in kubelet.possible_changes(pod, failures):
            after = cluster.but(failures_left=cluster.failures_left - (change in failures))
            new = kubelet.after(pod, change, cluster.now)
            yield f"{pod.name} {change}", _with_version(after, pod, new)


def _next_deeds(cluster):
    deeds, done = cluster.case.deeds, cluster.deeds_done
    if done == len(deeds) or cluster.job is None:
        return
    if is_finished_job(cluster.job.json) and not any(is_tracked(pod.json) for pod in cluster.pods):
        return
    deed, cluster = deeds[done], cluster.but(deeds_done=done + 1)
    if deed in _TO_A_JOB:
        yield f"someone {deed}", _TO_A_JOB[deed](cluster)
        return
    suits, change = _TO_A_POD[deed]
    for pod in cluster.pods:
        if suits(pod.json):
            yield (
                f"someone {deed}: {pod.name}",
                _with_version(cluster, pod, change(pod, cluster.now)),
            )


def _with_version(cluster, old, new):
    cluster = cluster.with_pod(old.name, new)
    return judge.pod_changed(cluster, new) if new else cluster


def _without_job(cluster):
    """The garbage collector acts at once."""
    cluster = cluster.but(job=None)
    for pod in cluster.pods:
        cluster = cluster.with_pod(pod.name, server.deleted(pod, cluster.now))
    return cluster


def _edit(patch):
    return lambda cluster: cluster.but(job=document(merged(cluster.job.json, patch)))


def _put_ledger(cluster, text):
    if text == ledger_text(cluster.job.json):
        return cluster.but(exported_ledger=None)
    custom = cluster.case.custom
    patch = (
        {"status": {"ledger": text}} if custom else {"metadata": {"annotations": {LEDGER: text}}}
    )
    return _edit(patch)(cluster).but(exported_ledger=None, ledger_tampered=True)


def _on_dead_node(pod, now):
    marked = merged(pod.json, {"metadata": {"annotations": {kubelet.ON_DEAD_NODE: "true"}}})
    return server.deleted(document(marked), now)


def _unlabelled(pod, now):
    return document(merged(pod.json, {"metadata": {"labels": None}}))


_TO_A_JOB = {
    "suspends the Job": _edit({"spec": {"suspend": True}}),
    "resumes the Job": _edit({"spec": {"suspend": False}}),
    "lowers parallelism to 1": _edit({"spec": {"parallelism": 1}}),
    "cancels the Job": _edit({"metadata": {"annotations": {"jobcore.dev/cancel": "enough"}}}),
    "deletes the Job": _without_job,
    "exports the Job": lambda cluster: cluster.but(exported_ledger=ledger_text(cluster.job.json)),
    "applies the export": lambda cluster: _put_ledger(cluster, cluster.exported_ledger),
    "strips the ledger": lambda cluster: _put_ledger(cluster, None),
}
_TO_A_POD = {
    "deletes a live pod": (is_live, server.deleted),
    "deletes a finished pod": (has_finished, server.deleted),
    "strips a pod's labels": (is_live, _unlabelled),
    "switches off the node of a pod": (is_live, _on_dead_node),
}
