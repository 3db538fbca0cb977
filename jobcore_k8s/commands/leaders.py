"""Finding out whether any jobcore controller is at work, from the cluster's leases."""

from collections.abc import Callable

from jobcore.backend import Backend
from jobcore.model.resources import LEASES
from jobcore.model.wire import Json
from jobcore.runtime.leader import LEASE_LABELS
from jobcore.runtime.listing import list_pages
from jobcore_k8s.commands.installation import Lease

_POLL_SECONDS = 1
_STANDBY_SECONDS = 5  # A standby reads the lease at least every 4.4 s.


async def find_leader(
    backend: Backend, on_wait: Callable[[Lease, float], object]
) -> tuple[Lease, str] | None:
    """A lease that is being renewed, with its holder. None once every lease has run out.

    A lease's timestamps come from its holder's clock, and a killed holder stays named in it.
    This judges as a standby does: by whether the record changes within the lease's duration.
    """
    clock = backend.clock
    records = await _records(backend)
    free_at = {lease: clock.monotonic() + _silence_needed(each) for lease, each in records.items()}
    if free_at:
        last = max(free_at, key=free_at.__getitem__)
        on_wait(last, _silence_needed(records[last]))
    looked_at = clock.monotonic()
    while any(looked_at < moment for moment in free_at.values()):
        await clock.sleep(_POLL_SECONDS)
        looked_at = clock.monotonic()
        for lease, record in (await _records(backend)).items():
            if record == records.get(lease):
                continue
            if holder := record.get("holderIdentity"):
                return lease, holder
            records[lease], free_at[lease] = record, clock.monotonic() + _silence_needed(record)
    return None


def _silence_needed(record: Json) -> float:
    """How long a standby may take to claim a lease with this record."""
    if not record.get("holderIdentity"):
        return _STANDBY_SECONDS
    # The standby may be late both in seeing the last renewal and in seeing it expire.
    duration: int = record.get("leaseDurationSeconds") or 0
    return duration + 2 * _STANDBY_SECONDS


async def _records(backend: Backend) -> dict[Lease, Json]:
    # Skip the nodes' leases: a large cluster has many, and renews each constantly.
    pages = list_pages(backend, LEASES, None, field_selector="metadata.namespace!=kube-node-lease")
    return {
        Lease(each["metadata"]["namespace"], each["metadata"]["name"]): each.get("spec") or {}
        async for page in pages
        for each in page["items"]
        if _is_jobcores(each["metadata"])
    }


def _is_jobcores(metadata: Json) -> bool:
    """Judged by label, name prefix or field manager, since --lease-name can be anything.

    A lease that was made by hand has no label, but its managedFields name its writers.
    """
    if LEASE_LABELS.items() <= (metadata.get("labels") or {}).items():
        return True
    writers = [each.get("manager") for each in metadata.get("managedFields") or ()]
    return "jobcore" in (metadata["name"].partition("-")[0], *writers)
