"""The limits that every connection has, whoever makes it."""

import socket

# A controller keeps up to 256 writes in flight. The rest is for its reads and events.
POOL_SIZE = 320
CONNECT_TIMEOUT = 5.0
# A handshake costs the CPU of many requests, but load balancers drop what is idle for a minute.
IDLE_TIMEOUT = 45.0
_KEEPALIVE = {"TCP_KEEPIDLE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}


def probe_when_silent(sock: socket.socket) -> None:
    """Have the kernel notice, in half a minute, a peer that vanished without a word."""
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEPALIVE.items():
        if hasattr(socket, name):
            sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
