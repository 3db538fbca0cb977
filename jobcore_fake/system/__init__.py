"""The controllers that every cluster has, other than those of Jobs and workloads.

They are callbacks and timers on an ApiServer. None has a task, so none needs stopping.
"""

from collections.abc import Callable

from jobcore_fake.api import ApiServer
from jobcore_fake.system.budgets import BudgetController
from jobcore_fake.system.caveats import report_caveats
from jobcore_fake.system.claims import VolumeController
from jobcore_fake.system.definitions import DefinitionController
from jobcore_fake.system.expiry import JobExpiry, PodCollector
from jobcore_fake.system.garbage import GarbageCollector
from jobcore_fake.system.limit_ranges import LimitRanger
from jobcore_fake.system.namespaces import NamespaceController
from jobcore_fake.system.quota import QuotaController
from jobcore_fake.system.standard import keep_standard_objects
from jobcore_fake.system.webhooks import AdmissionGuard

__all__ = ["start_system"]


def start_system(api: ApiServer, caveat: Callable[[str], object] = lambda text: None) -> None:
    """Attach the controllers, and store the objects that a new cluster has.

    Call it once, before anything is stored. `caveat` is told where a cluster would have done more.
    """
    GarbageCollector(api, caveat)
    JobExpiry(api)
    PodCollector(api)
    LimitRanger(api)
    QuotaController(api)
    NamespaceController(api)
    DefinitionController(api)
    BudgetController(api)
    AdmissionGuard(api)
    keep_standard_objects(api)
    VolumeController(api)
    report_caveats(api, caveat)
