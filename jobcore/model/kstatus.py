"""The conditions by which Flux, and other users of kstatus, judge a BatchJob.

They take a custom resource for done unless it says that it is not Ready, and for failed if it is
Stalled. Both follow from the Job's conditions, so they are added on writing and dropped on reading.
"""

from jobcore.model.status import JobStatus
from jobcore.model.wire import Json

UNFINISHED = {"type": "Ready", "status": "False", "reason": "Unfinished"}
_TYPES = ("Ready", "Stalled")


def with_conditions(fields: Json, status: JobStatus) -> Json:
    added = [UNFINISHED]
    if complete := status.condition("Complete"):
        added = [complete.to_json() | {"type": "Ready"}]
    elif failed := status.condition("Failed"):
        why = failed.to_json()
        added = [why | {"type": "Ready", "status": "False"}, why | {"type": "Stalled"}]
    return fields | {"conditions": [*added, *fields.get("conditions", ())]}


def without_conditions(fields: Json) -> Json:
    own = [each for each in fields.get("conditions") or () if each["type"] not in _TYPES]
    return fields | {"conditions": own}
