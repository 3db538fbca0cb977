"""The label, annotation, finalizer and condition names that are stored in clusters."""

PREFIX = "jobcore.dev/"
DEFAULT_MANAGER = PREFIX + "controller"
BUILTIN_MANAGER = "kubernetes.io/job-controller"
FINALIZER = PREFIX + "tracking"
WAITING = PREFIX + "Waiting"

# On a Job
LEDGER = PREFIX + "ledger"
CANCEL = PREFIX + "cancel"
COMPLETED_INDEXES = PREFIX + "completed-indexes"
RERUN_OF = PREFIX + "rerun-of"  # A label: the UID of the first Job, in a rerun of a rerun too.
LAST_RERUN = "rerun.jobcore.dev/last"  # Under PREFIX, it would be taken for a setting.

# On a pod
ORDINAL = PREFIX + "ordinal"
# Set and removed together with the finalizer. People and tools strip finalizers, and this then
# tells a pod that is still to be counted from one that we released.
TRACKED = PREFIX + "tracked"
DISMISSED = PREFIX + "dismissed"
STOPPED_AT = PREFIX + "stopped-at"
STOPPED_FOR = PREFIX + "stopped-for"
STATUS_FIELD = PREFIX + "status-field"
STOP_REASON = PREFIX + "stop-reason"
# A template that was copied from a pod may carry these. They are no settings.
POD_MARKS = frozenset(
    {ORDINAL, TRACKED, DISMISSED, STOPPED_AT, STOPPED_FOR, STATUS_FIELD, STOP_REASON}
)

# On a pod, shared with the built-in controller
BUILTIN_FINALIZER = "batch.kubernetes.io/job-tracking"
JOB_NAME = "batch.kubernetes.io/job-name"
CONTROLLER_UID = "batch.kubernetes.io/controller-uid"
COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"
INDEX_IGNORED_FAILURES = "batch.kubernetes.io/job-index-ignored-failure-count"
