"""A watch that notices a dead connection within 17 s.

HTTP/1.1 has no ping, and a load balancer that has lost the server still answers TCP's keep-alive.
So a watch is a series of short requests, each of which the server must end on time. The next one
resumes from the last event or bookmark, on the same pool.
"""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from contextlib import aclosing

from jobcore.backend import WatchEvent
from jobcore_k8s.http.replies import LineSplitter, parse_event
from jobcore_k8s.http.transport import Transport

_REQUEST_SECONDS = 12
_GRACE_SECONDS = 5


async def watch(
    transport: Transport,
    path: Callable[[str, int | None], str],
    version: str,
    timeout: int | None,
    accept: str,
) -> AsyncGenerator[WatchEvent, None]:
    """`path` takes the resourceVersion and the timeoutSeconds of one request."""
    # Such a watch starts with every object, in any order, and cannot be resumed midway.
    if version in ("", "0"):
        lengths: Iterable[int | None] = [timeout]
    else:
        lengths = _request_lengths(timeout)
    for seconds in lengths:
        started = time.monotonic()
        async with aclosing(_events(transport, path(version, seconds), seconds, accept)) as events:
            async for event in events:
                version = event.object.get("metadata", {}).get("resourceVersion", version)
                yield event
        if seconds and time.monotonic() - started < 0.9 * seconds:
            return  # The server ended the watch early, as it does before a restart. End ours too.


def _request_lengths(timeout: int | None) -> Iterator[int]:
    end = time.monotonic() + (timeout or math.inf)
    while (seconds := round(min(_REQUEST_SECONDS, end - time.monotonic()))) > 0:
        yield seconds


async def _events(
    transport: Transport, path: str, seconds: int | None, accept: str
) -> AsyncGenerator[WatchEvent, None]:
    silence = seconds and seconds + min(seconds, _GRACE_SECONDS)
    lines = LineSplitter()
    async with transport.stream(path, silence, accept) as chunks:
        try:
            async for chunk in chunks:
                for line in lines.feed(chunk):
                    if line:
                        yield parse_event(line)
        except TimeoutError:
            # The other watches, and the writes in flight, went through the same load balancer.
            await asyncio.gather(transport.link.streams.drop_all(), transport.link.work.drop_all())
            raise
    if lines.unfinished:
        yield parse_event(bytes(lines.unfinished))
