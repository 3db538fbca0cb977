"""Requests for a container's log. The kubelet has the text; the API server finds the container."""

from collections.abc import AsyncGenerator, Callable
from typing import TypeAlias

from attrs import frozen

from jobcore import Json
from jobcore_fake.api.errors import bad_request


@frozen
class LogOptions:
    follow: bool = False
    previous: bool = False
    timestamps: bool = False
    since_time: str | None = None
    tail_lines: int | None = None
    limit_bytes: int | None = None


LogSource: TypeAlias = Callable[[Json, str, LogOptions], AsyncGenerator[bytes, None]]
"""Gives the log of a scheduled pod's container, or raises ApiError."""


async def no_logs(pod: Json, container: str, options: LogOptions) -> AsyncGenerator[bytes, None]:
    return
    yield


def choose_container(pod: Json, asked: str) -> str:
    spec, pod_name = pod["spec"], pod["metadata"]["name"]
    main = [container["name"] for container in spec["containers"]]
    names = [container["name"] for container in spec.get("initContainers", ())] + main
    if asked in names:
        return asked
    if asked:
        raise bad_request(f"container {asked} is not valid for pod {pod_name}")
    if len(main) > 1:
        raise bad_request(
            f"a container name must be specified for pod {pod_name}, "
            f"choose one of: [{' '.join(names)}]"
        )
    return str(main[0])
