"""The controllers that every cluster has, other than the Job controller.

They are callbacks and timers on an ApiServer. None has a task, so none needs stopping.
"""

from jobcore_fake.api import ApiServer
from jobcore_fake.system.claims import bind_claims
from jobcore_fake.system.definitions import DefinitionController
from jobcore_fake.system.expiry import JobExpiry, PodCollector
from jobcore_fake.system.garbage import GarbageCollector
from jobcore_fake.system.namespaces import NamespaceController
from jobcore_fake.system.quota import QuotaController

__all__ = ["start_system"]


def start_system(api: ApiServer) -> None:
    """Attach garbage collection, TTL, pod GC, quotas, and upkeep of namespaces, CRDs and claims.

    Call it once, before anything is stored.
    """
    GarbageCollector(api)
    JobExpiry(api)
    PodCollector(api)
    QuotaController(api)
    NamespaceController(api)
    DefinitionController(api)
    bind_claims(api)
