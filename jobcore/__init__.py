"""The Kubernetes Job controller as a library. The names listed here are the public API."""

from jobcore.backend import (
    ApiError,
    Backend,
    BackendError,
    TransportError,
    WatchEvent,
)
from jobcore.backend_wrapper import BackendWrapper, Call, MissingVerb
from jobcore.clock import Clock, SystemClock, Timer
from jobcore.controller.cleanup import release_all_pods
from jobcore.controller.controller import Controller
from jobcore.controller.observer import Metrics
from jobcore.controller.sending import send_request
from jobcore.job import Job
from jobcore.job_ending import JobEnding, how_job_ended
from jobcore.model.batch_job import BATCH_JOB
from jobcore.model.indexes import IndexSet
from jobcore.model.kind import JOB, JobKind
from jobcore.model.pod import Pod
from jobcore.model.policy import Policy
from jobcore.model.resources import (
    BATCH_JOBS,
    CONFIG_MAPS,
    CRON_JOBS,
    DAEMON_SETS,
    DEPLOYMENTS,
    EVENTS,
    INGRESSES,
    JOBS,
    LEASES,
    NAMESPACES,
    NODES,
    PODS,
    SECRETS,
    SERVICE_ACCOUNTS,
    SERVICES,
    STATEFUL_SETS,
    VOLUME_CLAIMS,
    Resource,
)
from jobcore.model.spec import JobSpec
from jobcore.model.status import Condition, JobStatus
from jobcore.model.wire import Json, PatchType
from jobcore.sync.actions import (
    Action,
    AdoptPod,
    CreatePod,
    DeleteJob,
    DeletePod,
    DismissPod,
    DisownPod,
    RecordEvent,
    ReleasePod,
    StopPod,
    WakeAfter,
    Write,
    WriteStatus,
)
from jobcore.sync.job import sync_job
from jobcore.sync.learning import Reply, learn
from jobcore.sync.requests import Request, to_request
from jobcore.sync.state import JobState, WriteMemory

__all__ = [
    "BATCH_JOB",
    "BATCH_JOBS",
    "CONFIG_MAPS",
    "CRON_JOBS",
    "DAEMON_SETS",
    "DEPLOYMENTS",
    "EVENTS",
    "INGRESSES",
    "JOB",
    "JOBS",
    "LEASES",
    "NAMESPACES",
    "NODES",
    "PODS",
    "SECRETS",
    "SERVICES",
    "SERVICE_ACCOUNTS",
    "STATEFUL_SETS",
    "VOLUME_CLAIMS",
    "Action",
    "AdoptPod",
    "ApiError",
    "Backend",
    "BackendError",
    "BackendWrapper",
    "Call",
    "Clock",
    "Condition",
    "Controller",
    "CreatePod",
    "DeleteJob",
    "DeletePod",
    "DismissPod",
    "DisownPod",
    "IndexSet",
    "Job",
    "JobEnding",
    "JobKind",
    "JobSpec",
    "JobState",
    "JobStatus",
    "Json",
    "Metrics",
    "MissingVerb",
    "PatchType",
    "Pod",
    "Policy",
    "RecordEvent",
    "ReleasePod",
    "Reply",
    "Request",
    "Resource",
    "StopPod",
    "SystemClock",
    "Timer",
    "TransportError",
    "WakeAfter",
    "WatchEvent",
    "Write",
    "WriteMemory",
    "WriteStatus",
    "how_job_ended",
    "learn",
    "release_all_pods",
    "send_request",
    "sync_job",
    "to_request",
]
