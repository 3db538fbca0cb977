"""A kubeconfig's auth-provider: `oidc`, or the `gcp` that kubectl had until 1.26.

kubernetes-asyncio's OIDC refresh is not used: it does not verify the issuer's certificate.
"""

import base64
import logging
import ssl
import time
from contextlib import suppress
from urllib.parse import quote_plus

import aiohttp
import orjson
from yarl import URL

from jobcore.model.wire import Json
from jobcore_k8s.config.access import basic_authorization, parse_url
from jobcore_k8s.config.kubeconfig import Section, read_auth_provider, save_auth_provider
from jobcore_k8s.config.proxy import proxy_from_environment
from jobcore_k8s.config.tls import Pem, TlsSettings
from jobcore_k8s.errors import ConfigError
from jobcore_k8s.network_errors import NETWORK_ERRORS, transport_error
from jobcore_k8s.sessions import new_session, request_proxy

logger = logging.getLogger(__name__)

_TIMEOUT = aiohttp.ClientTimeout(total=30)
_EXPIRY_MARGIN = 10.0  # As in client-go.


class AuthProvider:
    """Gives a user's token, and stores a refreshed one in the kubeconfig as kubectl does."""

    def __init__(self, user: Section) -> None:
        self._user = user
        provider = user.fields["auth-provider"]
        self._name = provider.get("name")
        if self._name not in ("oidc", "gcp"):
            raise ConfigError(f'the auth-provider of user "{user.name}" is not supported: use exec')
        self._config: Json = provider.get("config") or {}
        self._stored = self._config

    async def token(self) -> tuple[str, float]:
        """The token, and the seconds for which it can be used."""
        if self._name == "gcp":
            self._store(await _refresh_gcp(self._config))
            return self._config["access-token"], 60.0
        if _seconds_left(self._config) <= 0:
            self._take_up_changes()
        if _seconds_left(self._config) <= 0:
            self._store(await _refresh_oidc(self._config))
        return self._config["id-token"], _seconds_left(self._config)

    def _take_up_changes(self) -> None:
        """Read the kubeconfig again: kubectl may have spent our single-use refresh token."""
        with suppress(ConfigError):
            if (stored := read_auth_provider(self._user)) and stored != self._stored:
                self._config = self._stored = stored

    def _store(self, config: Json) -> None:
        if config == self._config:
            return
        self._config = config
        try:
            save_auth_provider(self._user, config)
        except (OSError, ConfigError) as error:
            logger.warning("Cannot store the refreshed token in %s: %s", self._user.file, error)
        else:
            self._stored = config


def _seconds_left(config: Json) -> float:
    if not (token := config.get("id-token")):
        return 0
    try:
        _, claims, _ = token.split(".")
        expiry = orjson.loads(base64.urlsafe_b64decode(claims + "==")).get("exp", 0)
        return float(expiry) - _EXPIRY_MARGIN - time.time()
    except (ValueError, TypeError, AttributeError):
        raise ConfigError("oidc: the id-token is not a JWT") from None


async def _refresh_oidc(config: Json) -> Json:
    for key in ("idp-issuer-url", "client-id", "refresh-token"):
        if not config.get(key):
            raise ConfigError(f"oidc: there is no valid id-token, and no {key} to refresh it with")
    issuer = parse_url(config["idp-issuer-url"], "idp-issuer-url")
    tls = TlsSettings(Pem.from_fields(config, "idp-certificate-authority")).new_context()
    try:
        endpoint = await _token_endpoint(issuer, tls)
        tokens = await _redeem(config, endpoint, tls)
    except NETWORK_ERRORS as error:
        raise ConfigError(f"oidc: {transport_error(error, str(issuer.origin()))}") from None
    if not isinstance(tokens.get("id_token"), str):
        raise ConfigError("oidc: the issuer gave no id_token; log in with the scope openid")
    refresh_token = tokens.get("refresh_token") or config["refresh-token"]
    return config | {"id-token": tokens["id_token"], "refresh-token": refresh_token}


async def _token_endpoint(issuer: URL, tls: ssl.SSLContext) -> URL:
    status, document = await _ask(issuer / ".well-known/openid-configuration", tls)
    if status != 200 or not isinstance(document.get("token_endpoint"), str):
        raise ConfigError(f"oidc: {issuer.host} names no token_endpoint (status {status})")
    endpoint = parse_url(document["token_endpoint"], "issuer's token_endpoint")
    if (issuer.scheme, endpoint.scheme) == ("https", "http"):
        raise ConfigError("oidc: the issuer's token_endpoint is not https")
    return endpoint


async def _redeem(config: Json, endpoint: URL, tls: ssl.SSLContext) -> Json:
    """Issuers want the client named in a header or in the form. kubectl tries them in turn."""
    client, secret = config["client-id"], config.get("client-secret") or ""
    form = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"]}
    header = {"Authorization": basic_authorization(quote_plus(client), quote_plus(secret))}
    status, answer = await _ask(endpoint, tls, form, header)
    if status != 200:
        form |= {"client_id": client} | ({"client_secret": secret} if secret else {})
        status, answer = await _ask(endpoint, tls, form)
    if status != 200:
        why = answer.get("error") or f"status {status}"
        raise ConfigError(f"oidc: the issuer refused the refresh token ({why}); log in again")
    return answer


async def _ask(
    url: URL, tls: ssl.SSLContext, form: Json | None = None, headers: Json | None = None
) -> tuple[int, Json]:
    proxy = proxy_from_environment(url)
    async with (
        new_session(proxy) as session,
        session.request(
            "POST" if form else "GET",
            url,
            data=form,
            headers=headers,
            ssl=tls,
            proxy=request_proxy(proxy),
            allow_redirects=not form,  # The refresh token goes to the endpoint and nowhere else.
            timeout=_TIMEOUT,
        ) as response,
    ):
        with suppress(orjson.JSONDecodeError):
            if isinstance(document := orjson.loads(await response.read()), dict):
                return response.status, document
        return response.status, {}


async def _refresh_gcp(config: Json) -> Json:
    # Imported late: the package loads every generated model, which is slow.
    from kubernetes_asyncio.config.kube_config import KubeConfigLoader

    config = dict(config)  # Copied, since the loader writes the new token into the mapping.
    document = {
        "current-context": "only",
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {}}],
        "users": [{"name": "only", "user": {"auth-provider": {"name": "gcp", "config": config}}}],
    }
    try:
        await KubeConfigLoader(document).load_gcp_token()
    # Bad output from the token command can raise any exception in the loader.
    except Exception as error:
        raise ConfigError(f"gcp: cannot get a token: {error}") from error
    return config
