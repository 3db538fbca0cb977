"""The definition of BatchJob, which every fake cluster serves."""

from jobcore.model.resources import BATCH_JOBS
from jobcore.model.wire import Json

_FREE_FORM = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_LATEST_CONDITION = ".status.conditions[-1:]"
_COLUMNS = [
    {"name": "Status", "type": "string", "jsonPath": f"{_LATEST_CONDITION}.type"},
    {"name": "Completions", "type": "integer", "jsonPath": ".spec.completions"},
    {"name": "Active", "type": "integer", "jsonPath": ".status.active"},
    {"name": "Succeeded", "type": "integer", "jsonPath": ".status.succeeded"},
    {"name": "Failed", "type": "integer", "jsonPath": ".status.failed"},
    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
    {"name": "Reason", "type": "string", "priority": 1, "jsonPath": f"{_LATEST_CONDITION}.reason"},
    {
        "name": "Message",
        "type": "string",
        "priority": 1,
        "jsonPath": f"{_LATEST_CONDITION}.message",
    },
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
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "properties": {"spec": _FREE_FORM, "status": _FREE_FORM},
                    }
                },
                "additionalPrinterColumns": _COLUMNS,
            }
        ],
    },
}
