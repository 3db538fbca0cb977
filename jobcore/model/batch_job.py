"""BatchJob: a Job as a custom resource, for servers on which spec.managedBy does not exist."""

from jobcore.model import keys, kstatus
from jobcore.model.kind import JobKind
from jobcore.model.resources import BATCH_JOBS
from jobcore.model.status import JobStatus
from jobcore.model.wire import Json

_TELLING = ("Complete", "Failed", "FailureTarget", "SuccessCriteriaMet", "Suspended", keys.WAITING)


def _summary(status: JobStatus) -> Json:
    """For the printer columns, which cannot choose among conditions by themselves."""
    for kind in _TELLING:
        if condition := status.condition(kind):
            return {"phase": kind.removeprefix(keys.PREFIX), "reason": condition.reason}
    return {"phase": "Running", "reason": ""}


def _free_form(description: str) -> Json:
    return {
        "type": "object",
        "description": description,
        "x-kubernetes-preserve-unknown-fields": True,
    }


BATCH_JOB = JobKind(BATCH_JOBS, status=_summary)
"""The kind of BatchJobs: a Job as a custom resource, for servers without spec.managedBy."""

_SCHEMA = {
    "type": "object",
    "description": "A Job that jobcore runs, on any Kubernetes from 1.20.",
    "properties": {
        "spec": _free_form("The spec of a batch/v1 Job. jobcore defaults and validates it."),
        "status": _free_form("The status of a batch/v1 Job, its phase, and jobcore's ledger.")
        # A BatchJob that no controller has seen yet must not look done either.
        | {"default": {"conditions": [kstatus.UNFINISHED]}},
    },
}
_COLUMNS = [
    {"name": "Status", "type": "string", "jsonPath": ".status.phase"},
    {"name": "Completions", "type": "integer", "jsonPath": ".spec.completions"},
    {"name": "Active", "type": "integer", "jsonPath": ".status.active"},
    {"name": "Succeeded", "type": "integer", "jsonPath": ".status.succeeded"},
    {"name": "Failed", "type": "integer", "jsonPath": ".status.failed"},
    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
    {"name": "Reason", "type": "string", "priority": 1, "jsonPath": ".status.reason"},
]
DEFINITION: Json = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": str(BATCH_JOBS), "labels": {"app.kubernetes.io/name": "jobcore"}},
    "spec": {
        "group": BATCH_JOBS.group,
        "scope": "Namespaced",
        "names": {
            "kind": BATCH_JOBS.kind,
            "listKind": f"{BATCH_JOBS.kind}List",
            "plural": BATCH_JOBS.plural,
            "singular": BATCH_JOBS.kind.lower(),
        },
        "versions": [
            {
                "name": BATCH_JOBS.version,
                "served": True,
                "storage": True,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": _SCHEMA},
                "additionalPrinterColumns": _COLUMNS,
            }
        ],
    },
}
