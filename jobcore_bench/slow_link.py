"""A loopback relay that adds a round-trip time between a controller and the API server."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

from jobcore_fake.real import ControlPlane


@asynccontextmanager
async def slow_link(plane: ControlPlane, round_trip: float) -> AsyncIterator[Path]:
    """A kubeconfig whose requests take `round_trip` seconds longer."""
    if not round_trip:
        yield plane.kubeconfig
        return

    async def relay(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        address = "127.0.0.1", urlsplit(plane.url).port
        with suppress(asyncio.CancelledError, OSError), closing(to_client):
            from_server, to_server = await asyncio.open_connection(*address)
            with closing(to_server):
                await asyncio.gather(
                    _delay(from_client, to_server, round_trip / 2),
                    _delay(from_server, to_client, round_trip / 2),
                )

    with closing(await asyncio.start_server(relay, "127.0.0.1", 0)) as server:
        config = json.loads(plane.kubeconfig.read_text())
        port = server.sockets[0].getsockname()[1]
        config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{port}"
        (path := plane.folder / "slow.kubeconfig").write_text(json.dumps(config))
        yield path


async def _delay(source: asyncio.StreamReader, sink: asyncio.StreamWriter, seconds: float) -> None:
    loop = asyncio.get_running_loop()
    held: list[bytes] = []  # Timers that are due together may fire in any order. Bytes must not.

    def pass_on() -> None:
        chunk = held.pop(0)
        if not sink.is_closing():
            sink.write(chunk)

    with suppress(OSError):
        while chunk := await source.read(2**16):
            held.append(chunk)
            loop.call_later(seconds, pass_on)
    while held:
        await asyncio.sleep(seconds)
    sink.close()
