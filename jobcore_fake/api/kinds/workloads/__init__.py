"""The kinds that run pods from a template, other than Jobs."""

from jobcore import Json, Resource
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.kinds.workloads.cron_jobs import CronJobKind
from jobcore_fake.api.kinds.workloads.daemon_sets import DaemonSetKind
from jobcore_fake.api.kinds.workloads.deployments import DeploymentKind
from jobcore_fake.api.kinds.workloads.replica_sets import ReplicaSetKind
from jobcore_fake.api.kinds.workloads.stateful_sets import StatefulSetKind

DAEMON_SETS: Resource[Json] = DaemonSetKind.served.resource
DEPLOYMENTS: Resource[Json] = DeploymentKind.served.resource
REPLICA_SETS: Resource[Json] = ReplicaSetKind.served.resource
STATEFUL_SETS: Resource[Json] = StatefulSetKind.served.resource

WORKLOAD_KINDS: tuple[type[Kind], ...] = (
    CronJobKind,
    DaemonSetKind,
    DeploymentKind,
    ReplicaSetKind,
    StatefulSetKind,
)
