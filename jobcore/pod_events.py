"""Why a pod stays in ContainerCreating.

A kubelet that cannot mount a volume or set up a sandbox says so only in an Event.
"""

from collections.abc import Iterable

from jobcore.backend import Backend
from jobcore.model.pod import Cause, Pod
from jobcore.model.resources import EVENTS
from jobcore.model.wire import Json, parse_time
from jobcore.runtime.listing import list_pages

SLOW_START_SECONDS = 30


async def read_obstacle(backend: Backend, pod: Pod) -> Cause | None:
    """The pod's latest event, if that is a warning. A later one shows that the pod has moved on."""
    about_pod = f"involvedObject.uid={pod.uid}"
    pages = list_pages(backend, EVENTS, pod.namespace, field_selector=about_pod)
    events = [event async for page in pages for event in page["items"]]
    latest = latest_event(event for event in events if event.get("reason") != "FailedScheduling")
    return cause_in(latest) if latest and latest.get("type") == "Warning" else None


def latest_event(events: Iterable[Json]) -> Json | None:
    """Times are in whole seconds. In a tie, a warning counts as the later."""
    return max(events, key=lambda e: (last_seen(e), e.get("type") == "Warning"), default=None)


def last_seen(event: Json) -> float:
    repeated = (event.get("series") or {}).get("lastObservedTime") or event.get("lastTimestamp")
    return parse_time(repeated or event.get("eventTime") or event["metadata"]["creationTimestamp"])


def cause_in(event: Json) -> Cause:
    return Cause(event.get("reason") or "Warning", event.get("message") or "")
