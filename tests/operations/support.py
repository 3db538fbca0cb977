"""Jobs of each kind, and a stand-in for the built-in controller."""

from jobcore import JOBS, PODS
from jobcore.model.wire import format_time
from tests.waiting.support import PIPELINE, batch_job, job, pipeline

JOBCORE = "jobcore.dev/controller"


def ours(**spec):
    return job(managedBy=JOBCORE, **spec)


def shards(count, make=ours, **spec):
    indexed = {"completionMode": "Indexed", "completions": count, "parallelism": count}
    return make(**indexed | {"backoffLimitPerIndex": 0} | spec)


def named(name, manifest):
    return manifest | {"metadata": manifest["metadata"] | {"name": name}}


# How to make a Job of each kind, and the `kind` that finds it.
KINDS = [(ours, None), (batch_job, None), (pipeline, PIPELINE)]


def annotations(obj):
    return obj["metadata"].get("annotations", {})


def indexes_run(cluster, name):
    key = "batch.kubernetes.io/job-completion-index"
    return sorted(int(annotations(pod)[key]) for pod in cluster.pods(name))


def as_left_by_another_controller(api, manifest, status, pods=()):
    """Store a Job and its pods, given as (metadata, status), with no trace of jobcore."""
    stored = api.create(JOBS, "default", manifest)
    stored = api.overwrite(JOBS, stored | {"status": status})
    owner = {"apiVersion": "batch/v1", "kind": "Job", "controller": True}
    owner |= {key: stored["metadata"][key] for key in ("name", "uid")}
    template = stored["spec"]["template"]
    for number, (metadata, pod_status) in enumerate(pods):
        meta = {"name": f"pod-{number}", "ownerReferences": [owner], **template["metadata"]}
        pod = api.create(PODS, "default", {"metadata": meta | metadata, "spec": template["spec"]})
        long_ago = pod["metadata"] | {"creationTimestamp": format_time(api.clock.now() - 600)}
        api.overwrite(PODS, pod | {"metadata": long_ago, "status": pod_status})
    return stored


def exited(code, at, reason="Error"):
    state = {"terminated": {"exitCode": code, "reason": reason, "finishedAt": format_time(at)}}
    phase = "Failed" if code else "Succeeded"
    return {"phase": phase, "containerStatuses": [{"name": "main", "state": state}]}


def failed_status(**fields):
    return {
        "conditions": [{"type": "Failed", "status": "True", "reason": "FailedIndexes"}],
        **fields,
    }
