"""aiohttp's errors as plain ones. Its own messages may quote a proxy's URL with its password."""

import ssl

import aiohttp
from yarl import URL

from jobcore.backend import TransportError
from jobcore_k8s.network_errors import NotHttp, ProxyFailed, broken_error, connect_error

NETWORK_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)
_NEVER_SENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
)


def transport_error(error: Exception, server: str, proxy: URL | None = None) -> TransportError:
    if isinstance(error, _NEVER_SENT):
        return connect_error(_plain(error), server, proxy)
    return broken_error(_plain(error), server)


def _plain(error: Exception) -> BaseException:
    match error:
        case aiohttp.ClientConnectorCertificateError():
            return error.certificate_error
        case aiohttp.ClientConnectorError():
            return error.os_error
        case aiohttp.ClientHttpProxyError():
            return ProxyFailed(f"the proxy answered {error.status} {error.message}")
        case aiohttp.ClientOSError() if isinstance(error.__cause__, ssl.SSLError):
            return error.__cause__
        case aiohttp.ClientResponseError() | aiohttp.http.HttpProcessingError():
            return NotHttp()
        case _:
            return error
