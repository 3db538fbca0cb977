"""How the judges read Jobs and pods. They share no code with the controller."""

import json
from datetime import datetime
from functools import lru_cache

FINALIZER = "jobcore.dev/tracking"
LEDGER = "jobcore.dev/ledger"
TRACKED = "jobcore.dev/tracked"
BAD_ANNOTATION = "jobcore.dev/on-falure"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
MIB = 2**20
_UNITS = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9, "Ki": 2**10, "Mi": MIB, "Gi": 2**30}


class Violation(AssertionError):
    """`promise` is the name of the invariant that broke."""

    def __init__(self, promise, message):
        super().__init__(f"{promise}: {message}")
        self.promise = promise


def require(holds, promise, message):
    if not holds:
        raise Violation(promise, message)


@lru_cache(maxsize=1024)
def seconds(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


def indexes(text):
    ranges = (part.split("-") for part in (text or "").split(",") if part)
    return {index for ends in ranges for index in range(int(ends[0]), int(ends[-1]) + 1)}


def condition(obj, kind, holds="True"):
    for each in obj.get("status", {}).get("conditions") or ():
        if each["type"] == kind and each["status"] == holds:
            return each
    return None


def annotation(obj, key):
    return obj["metadata"].get("annotations", {}).get(key)


def version_of(obj):
    return int(obj["metadata"]["resourceVersion"])


def owner_uid(pod):
    return next((ref["uid"] for ref in pod["metadata"].get("ownerReferences", ())), None)


def owner_name(pod):
    return next((ref["name"] for ref in pod["metadata"].get("ownerReferences", ())), None)


def is_tracked(pod):
    """Whether the controller has yet to release it, with or without its finalizer."""
    meta = pod["metadata"] if pod else {}
    return FINALIZER in meta.get("finalizers", ()) or TRACKED in meta.get("annotations", ())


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


def uncounted(job, result):
    return (job.get("status", {}).get("uncountedTerminatedPods") or {}).get(result) or ()


def ledger_text(job):
    return annotation(job, LEDGER) or job.get("status", {}).get("ledger")


def stored_ledger(job):
    ledger = json.loads(ledger_text(job) or "{}")
    return ledger if ledger.get("uid") == job["metadata"]["uid"] else {}


def is_used_up(job, pod):
    """Whether the Job's stored ledger rules out any result from the pod."""
    ledger, ordinal = stored_ledger(job), ordinal_of(pod)
    if pod["metadata"]["uid"] in ledger.get("uids", ()):
        return True
    if ordinal is None:
        return False
    if row := ledger.get("indexes", {}).get(str(index_of(pod))):
        return ordinal < row[0]
    return ordinal in indexes(ledger.get("used"))


def is_spoiled(job):
    return annotation(job, BAD_ANNOTATION) is not None


def ordinal_of(pod):
    text = annotation(pod, "jobcore.dev/ordinal")
    return None if text is None else int(text)


def index_of(pod):
    text = annotation(pod, "batch.kubernetes.io/job-completion-index")
    return None if text is None else int(text)


def memory(pod, bound):
    """The main container's memory, in bytes. `bound` is "limits" or "requests"."""
    text = pod["spec"]["containers"][0].get("resources", {}).get(bound, {}).get("memory")
    if text is None:
        return None
    digits = text.rstrip("KMGik")
    return int(digits) * _UNITS[text.removeprefix(digits)]


def avoided_nodes(pod):
    affinity = pod["spec"].get("affinity", {}).get("nodeAffinity", {})
    return {
        node
        for term in affinity.get(PREFERRED, ())
        for kind in ("matchFields", "matchExpressions")
        for each in term["preference"].get(kind, ())
        if each["operator"] == "NotIn"
        for node in each["values"]
    }


def is_finished_job(job):
    return bool(condition(job, "Complete") or condition(job, "Failed"))


def total(job, result):
    """Counted and uncounted together."""
    return job.get("status", {}).get(result, 0) + len(uncounted(job, result))


def status_indexes(job, field):
    return indexes(job.get("status", {}).get(field))


def finished_indexes(job):
    return status_indexes(job, "completedIndexes") | status_indexes(job, "failedIndexes")


def deadline(job):
    limit = job["spec"].get("activeDeadlineSeconds")
    started = job.get("status", {}).get("startTime")
    if limit is None or started is None or job["spec"].get("suspend"):
        return float("inf")
    return seconds(started) + limit


def backoff_limit(spec):
    return spec.get("backoffLimit", float("inf") if "backoffLimitPerIndex" in spec else 6)


def check_verdict_is_final(old, job, promise):
    require(not is_finished_job(old), promise, "the status of a finished Job was rewritten")
    for interim, final in (("SuccessCriteriaMet", "Complete"), ("FailureTarget", "Failed")):
        earlier, present = condition(old, interim), condition(job, interim)
        require(earlier in (None, present), promise, f"{interim} was changed")
        if ending := condition(job, final):
            follows = present and ending["reason"] == present["reason"]
            require(follows, promise, f"{final} does not follow {interim}")
    both = condition(job, "SuccessCriteriaMet") and condition(job, "FailureTarget")
    require(not both, promise, "the Job has both succeeded and failed")


def status_words(job, pod_names):
    """The status and the ledger on one line. `pod_names` are by UID."""
    status = job["status"]
    fields = ("active", "terminating", "succeeded", "failed", "completedIndexes", "failedIndexes")
    words = [f"{field}={status[field]}" for field in fields if status.get(field)]
    for result in ("succeeded", "failed"):
        words += [f"{result}+{pod_names.get(uid, uid)}" for uid in uncounted(job, result)]
    words += [f"{each['type']}({each['reason']})" for each in status.get("conditions", ())]
    ledger = (ledger_text(job) or "").partition(f'{job["metadata"]["uid"]}",')[2]
    return " ".join([*words, ledger.partition(',"lastFailure')[0]])


def is_forced(old, new):
    """Whether a delete took a pod off its node with no grace period."""
    at_once = new is None or new["metadata"].get("deletionGracePeriodSeconds") == 0
    return at_once and "nodeName" in old["spec"] and not has_finished(old)
