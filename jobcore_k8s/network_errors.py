"""What a failed connection is called, in a few words that hold no password."""

import os
import socket
import ssl

from yarl import URL

from jobcore.backend import TransportError
from jobcore_k8s.errors import ConnectError


class NotHttp(OSError):
    """What came back could not be parsed."""


class ProxyFailed(OSError):
    """A proxy made no connection. The message says why."""


def connect_error(error: BaseException, server: str, proxy: URL | None = None) -> ConnectError:
    through = f" through {proxy.with_user(None)}" if proxy else ""
    return ConnectError(f"cannot reach {server}{through}: {cause_of(error)}")


def closed_error() -> ConnectError:
    return ConnectError("the client has been closed")


def broken_error(error: BaseException, server: str) -> TransportError:
    return TransportError(f"no complete answer from {server}: {cause_of(error)}")


def cause_of(error: BaseException) -> str:
    match error:
        case TimeoutError():
            return "timed out"
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted: {error.verify_message}"
        case ssl.SSLError():
            return f"TLS failed: {error.reason or error}"
        case NotHttp():
            return "the reply is not HTTP"
        case ProxyFailed():
            return str(error)
        case socket.gaierror():
            return str(error.strerror)
        case UnicodeError():
            return "that is not a host name"
        case OSError(errno=int(number)):
            return os.strerror(number)
        case _:
            return "the connection was closed"
