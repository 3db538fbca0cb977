"""What a failed connection is called, in a few words that hold no password."""

import os
import socket
import ssl

import aiohttp
from yarl import URL

from jobcore.backend import TransportError
from jobcore_k8s.errors import ConnectError

NETWORK_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)
_NEVER_SENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
)


class NotHttp(OSError):
    """What came back could not be parsed."""


class ProxyFailed(OSError):
    """A SOCKS proxy made no connection."""


def connect_error(error: Exception, server: str, proxy: URL | None = None) -> ConnectError:
    through = f" through {proxy.with_user(None)}" if proxy else ""
    return ConnectError(f"cannot reach {server}{through}: {cause_of(error)}")


def transport_error(error: Exception, server: str, proxy: URL | None = None) -> TransportError:
    if isinstance(error, _NEVER_SENT):
        return connect_error(error, server, proxy)
    return TransportError(f"no complete answer from {server}: {cause_of(error)}")


def cause_of(error: BaseException) -> str:
    """A few words. aiohttp's own messages may quote a proxy's URL with its password."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        error = error.certificate_error
    elif isinstance(error, aiohttp.ClientConnectorError):
        error = error.os_error
    match error:
        case TimeoutError():
            return "timed out"
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted: {error.verify_message}"
        case ssl.SSLError():
            return f"TLS failed: {error.reason or error}"
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered {error.status} {error.message}"
        case ProxyFailed():
            return str(error)
        case socket.gaierror():
            return str(error.strerror)
        case aiohttp.ClientOSError() if isinstance(error.__cause__, ssl.SSLError):
            return cause_of(error.__cause__)
        case OSError(errno=int(number)):
            return os.strerror(number)
        case aiohttp.ClientResponseError() | aiohttp.http.HttpProcessingError() | NotHttp():
            return "the reply is not HTTP"
        case _:
            return "the connection was closed"
