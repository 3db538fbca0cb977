"""A failed connection, in a few words. aiohttp's own may quote a proxy's URL with its password."""

import os
import socket
import ssl

import aiohttp
from yarl import URL

from jobcore.backend import TransportError
from jobcore_k8s.errors import ConnectError

# The resolver raises UnicodeError for a name that cannot be a host's.
NETWORK_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, UnicodeError)
_NEVER_SENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    UnicodeError,
)


class ProxyFailed(OSError):
    """A proxy made no connection. The message says why."""


def transport_error(error: Exception, server: str, proxy: URL | None = None) -> TransportError:
    if not isinstance(error, _NEVER_SENT):
        return TransportError(f"no complete answer from {server}: {_cause_of(error)}")
    through = f" through {proxy.with_user(None)}" if proxy else ""
    return ConnectError(f"cannot reach {server}{through}: {_cause_of(error)}")


def _cause_of(error: BaseException) -> str:
    match error:
        case TimeoutError():
            return "timed out"
        case aiohttp.ClientConnectorCertificateError():
            return _cause_of(error.certificate_error)
        case aiohttp.ClientConnectorError():
            return _cause_of(error.os_error)
        case aiohttp.ClientOSError() if isinstance(error.__cause__, ssl.SSLError):
            return _cause_of(error.__cause__)
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered {error.status} {error.message}"
        case aiohttp.ClientResponseError() | aiohttp.http.HttpProcessingError():
            return "the reply is not HTTP"
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted: {error.verify_message}"
        case ssl.SSLError():
            return f"TLS failed: {error.reason or error}"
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
