"""The kinds that run pods from a template, other than Jobs."""

from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.kinds.workloads.cron_jobs import CronJobKind
from jobcore_fake.api.kinds.workloads.daemon_sets import DaemonSetKind
from jobcore_fake.api.kinds.workloads.deployments import DeploymentKind
from jobcore_fake.api.kinds.workloads.replica_sets import ReplicaSetKind
from jobcore_fake.api.kinds.workloads.stateful_sets import StatefulSetKind

DAEMON_SETS = DaemonSetKind.served.resource
DEPLOYMENTS = DeploymentKind.served.resource
REPLICA_SETS = ReplicaSetKind.served.resource
STATEFUL_SETS = StatefulSetKind.served.resource

WORKLOAD_KINDS: tuple[type[Kind], ...] = (
    CronJobKind,
    DaemonSetKind,
    DeploymentKind,
    ReplicaSetKind,
    StatefulSetKind,
)
