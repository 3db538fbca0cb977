"""From a host's name to an open connection."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Sequence
from contextlib import suppress

import aiohappyeyeballs

from jobcore_k8s.http import limits
from jobcore_k8s.http.route import Route

Addresses = Sequence[aiohappyeyeballs.AddrInfoType]


class Dialer:
    """Those who connect at the same moment share one lookup.

    A lookup takes one of the loop's few threads. A burst of them would queue there, and the
    lease's connection behind them.
    """

    def __init__(self) -> None:
        self._lookups: dict[tuple[str, int | None], asyncio.Task[Addresses | Exception]] = {}

    async def dial(self, protocol: asyncio.BaseProtocol, route: Route) -> None:
        """Race the host's addresses, since one of a load balancer's may be dead."""
        access, host = route.access, route.url.raw_host or ""
        addresses = await self._addresses(host, route.url.port)
        sock = await aiohappyeyeballs.start_connection(addresses, happy_eyeballs_delay=0.25)
        name = (access.tls_server_name or host.rstrip(".")) if access.tls else None
        try:
            limits.probe_when_silent(sock)
        except OSError:
            sock.close()
            raise
        await asyncio.get_running_loop().create_connection(
            lambda: protocol, sock=sock, ssl=access.tls, server_hostname=name
        )

    async def _addresses(self, host: str, port: int | None) -> Addresses:
        with suppress(socket.gaierror):  # An address needs no resolver, so this cannot block.
            return socket.getaddrinfo(
                host, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST
            )
        if (host, port) not in self._lookups:
            self._lookups[host, port] = asyncio.create_task(self._look_up(host, port))
        found = await asyncio.shield(self._lookups[host, port])
        if isinstance(found, Exception):
            raise found
        return found

    async def _look_up(self, host: str, port: int | None) -> Addresses | Exception:
        """A failure is returned: asyncio would log one that came after all had given up."""
        try:
            return await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except OSError as error:
            return error
        finally:
            del self._lookups[host, port]
