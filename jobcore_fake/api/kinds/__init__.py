"""What differs from one kind of object to the next: defaults, checks and manner of deletion."""

from jobcore_fake.api.kinds import others
from jobcore_fake.api.kinds.autoscalers import OldAutoscalerKind
from jobcore_fake.api.kinds.claims import ClaimKind, VolumeKind
from jobcore_fake.api.kinds.definitions import DefinitionKind
from jobcore_fake.api.kinds.events import EventKind, NewEventKind
from jobcore_fake.api.kinds.jobs import BatchV1JobKind
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.kinds.namespaces import NamespaceKind
from jobcore_fake.api.kinds.pods import PodKind
from jobcore_fake.api.kinds.records import ConfigMapKind, SecretKind
from jobcore_fake.api.kinds.services import ServiceKind
from jobcore_fake.api.kinds.workloads import WORKLOAD_KINDS

BUILTIN_KINDS: tuple[type[Kind], ...] = (
    BatchV1JobKind,
    ClaimKind,
    ConfigMapKind,
    DefinitionKind,
    EventKind,
    NamespaceKind,
    NewEventKind,
    OldAutoscalerKind,
    PodKind,
    SecretKind,
    ServiceKind,
    VolumeKind,
    others.ComponentStatusKind,
    others.IngressKind,
    others.NodeKind,
    others.PodTemplateKind,
    others.PriorityClassKind,
    others.ReplicationControllerKind,
    others.SigningRequestKind,
    *WORKLOAD_KINDS,
)
"""Any other built-in kind is a plain StoredKind."""
