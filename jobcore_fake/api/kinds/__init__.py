"""What differs from one kind of object to the next: defaults, checks and manner of deletion."""

from jobcore_fake.api.kinds.autoscalers import OldAutoscalerKind
from jobcore_fake.api.kinds.claims import ClaimKind
from jobcore_fake.api.kinds.definitions import DefinitionKind
from jobcore_fake.api.kinds.events import EventKind, NewEventKind
from jobcore_fake.api.kinds.jobs import BatchV1JobKind
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.kinds.namespaces import NamespaceKind
from jobcore_fake.api.kinds.pods import PodKind
from jobcore_fake.api.kinds.rbac import RBAC_KINDS
from jobcore_fake.api.kinds.records import (
    ConfigMapKind,
    LeaseKind,
    QuotaKind,
    SecretKind,
)
from jobcore_fake.api.kinds.services import ServiceKind
from jobcore_fake.api.kinds.workloads import WORKLOAD_KINDS

BUILTIN_KINDS: tuple[type[Kind], ...] = (
    ConfigMapKind,
    EventKind,
    NewEventKind,
    OldAutoscalerKind,
    ServiceKind,
    ClaimKind,
    *RBAC_KINDS,
    NamespaceKind,
    PodKind,
    QuotaKind,
    SecretKind,
    BatchV1JobKind,
    LeaseKind,
    DefinitionKind,
    *WORKLOAD_KINDS,
)
