"""The three places that credentials come from: a kubeconfig, a pod and the caller's client.

Each reads its credentials anew on every load, since tokens expire and certificates are replaced.
"""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from attrs import evolve

from jobcore.files import read_text
from jobcore.model.wire import Json
from jobcore_k8s.config.access import (
    Access,
    AccessSource,
    basic_authorization,
    build_access,
    parse_url,
)
from jobcore_k8s.config.auth_provider import AuthProvider
from jobcore_k8s.config.exec_plugin import run_plugin
from jobcore_k8s.config.files import read_file, read_token
from jobcore_k8s.config.kubeconfig import KubeContext, NoContext, read_context
from jobcore_k8s.config.proxy import is_loopback, parse_proxy, proxy_from_environment
from jobcore_k8s.config.tls import Pem, TlsSettings
from jobcore_k8s.errors import ConfigError

if TYPE_CHECKING:
    from kubernetes_asyncio.client import ApiClient

logger = logging.getLogger(__name__)

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_FILE_LIFETIME = 60.0  # How often client-go reads a token file.
_SHORTEST_LIFETIME = 1.0
_TLS_FIELDS = ("certificate-authority", "client-certificate", "insecure-skip-tls-verify")


def find_source(kubeconfig: str | os.PathLike[str] | None, context: str | None) -> AccessSource:
    """As kubectl looks: the given file, $KUBECONFIG or ~/.kube/config, then the pod's account."""
    if kubeconfig:
        return KubeconfigSource(read_context([os.path.expanduser(kubeconfig)], context))
    places = os.environ.get("KUBECONFIG") or "~/.kube/config"
    files = list(filter(os.path.exists, map(os.path.expanduser, places.split(os.pathsep))))
    in_a_pod = bool(os.environ.get("KUBERNETES_SERVICE_HOST"))
    if files:
        try:
            return KubeconfigSource(read_context(files, context))
        except NoContext:
            if not in_a_pod:
                raise
    if context:
        raise ConfigError(f'no kubeconfig at {places} to take context "{context}" from')
    if in_a_pod:
        return PodSource()
    raise ConfigError(f"no kubeconfig at {places}, and this is not a pod in a cluster")


class KubeconfigSource:
    def __init__(self, context: KubeContext) -> None:
        self.namespace = context.namespace
        self._context = context
        self._cluster, self._user = context.cluster.fields, context.user.fields
        self._impersonation = tuple(_impersonation(self._user))
        has_tls = any(key.startswith(_TLS_FIELDS) for key in self._cluster | self._user)
        self._server = parse_url(self._cluster["server"], "server", "https" if has_tls else "http")
        if self._user and self._server.scheme == "http" and not is_loopback(self._server):
            logger.warning("Sending no credentials to %s, which is not https", self._server.host)
            self._user = {}
        self._provider = AuthProvider(context.user) if "auth-provider" in self._user else None
        proxy = self._cluster.get("proxy-url")
        self._proxy = parse_proxy(proxy) if proxy else proxy_from_environment(self._server)

    async def load(self) -> Access:
        cluster, user, server = self._cluster, self._user, self._server
        tls = TlsSettings(
            Pem.from_fields(cluster, "certificate-authority"),
            Pem.from_fields(user, "client-certificate"),
            Pem.from_fields(user, "client-key"),
            verify="insecure-skip-tls-verify" not in cluster,
        )
        authorization, lifetime = self._static_authorization(), _FILE_LIFETIME
        if self._provider and not authorization:
            token, seconds_left = await self._provider.token()
            authorization, lifetime = f"Bearer {token}", min(lifetime, seconds_left)
        elif "exec" in user and not (authorization or tls.certificate):
            credential = await run_plugin(self._context, tls.authority)
            authorization = f"Bearer {credential.token}" if credential.token else None
            tls = evolve(tls, certificate=credential.certificate, key=credential.key)
            lifetime = credential.lifetime
        return build_access(
            server,
            lifetime=max(lifetime, _SHORTEST_LIFETIME),
            tls=tls,
            tls_server_name=cluster.get("tls-server-name"),
            proxy=self._proxy,
            authorization=authorization,
            headers=self._impersonation,
        )

    def _static_authorization(self) -> str | None:
        """In kubectl's order. Any of these wins over a plugin or an auth-provider."""
        user = self._user
        if self._server.user:
            return basic_authorization(self._server.user, self._server.password)
        if "tokenFile" in user:
            try:
                return f"Bearer {read_token(user['tokenFile'])}"
            except ConfigError:
                if "token" not in user:
                    raise
        if "token" in user:
            return f"Bearer {user['token'].strip()}"
        if "username" in user:
            return basic_authorization(user["username"], user.get("password"))
        return None


class PodSource:
    """The service account that Kubernetes mounts in a pod."""

    def __init__(self) -> None:
        path = _SERVICE_ACCOUNT / "namespace"
        mounted = read_file(read_text, str(path)).strip() if path.exists() else ""
        self.namespace = os.environ.get("POD_NAMESPACE") or mounted or "default"
        self._proxy_for = cache(proxy_from_environment)

    async def load(self) -> Access:
        host = os.environ["KUBERNETES_SERVICE_HOST"]
        port = os.environ.get("KUBERNETES_SERVICE_PORT", "443")
        try:
            server = parse_url(f"[{host}]:{port}" if ":" in host else f"{host}:{port}", "server")
            token = read_token(str(_SERVICE_ACCOUNT / "token"))
            tls = TlsSettings(Pem.from_file(str(_SERVICE_ACCOUNT / "ca.crt")))
        except ConfigError as error:
            raise ConfigError(f"cannot use this pod's service account: {error}") from None
        return build_access(
            server,
            lifetime=_FILE_LIFETIME,
            tls=tls,
            proxy=self._proxy_for(server),
            authorization=f"Bearer {token}",
        )


class ClientSource:
    """The caller's ApiClient, whose refresh hook decides when its token changes."""

    namespace = "default"

    def __init__(self, client: ApiClient) -> None:
        self._configuration, self._headers = client.configuration, client.default_headers
        self._proxy_for = cache(proxy_from_environment)

    async def load(self) -> Access:
        configuration = self._configuration
        server = parse_url(configuration.host or "", "server")
        authorization = await self._token()
        if not authorization and (user := configuration.username or server.user):
            authorization = basic_authorization(user, configuration.password or server.password)
        proxy = parse_proxy(configuration.proxy) if configuration.proxy else None
        if proxy is None and getattr(configuration, "trust_env", True):
            proxy = self._proxy_for(server)
        return build_access(
            server,
            lifetime=_SHORTEST_LIFETIME,
            tls=TlsSettings(
                Pem.from_file(configuration.ssl_ca_cert),
                Pem.from_file(configuration.cert_file),
                Pem.from_file(configuration.key_file),
                verify=configuration.verify_ssl,
            ),
            tls_server_name=configuration.tls_server_name,
            proxy=proxy,
            proxy_headers=configuration.proxy_headers,
            authorization=authorization,
            headers=self._headers.items(),
        )

    async def _token(self) -> str | None:
        try:
            # kubernetes-asyncio has used both of these keys for the token.
            for name in ("BearerToken", "authorization"):
                if value := await self._configuration.get_api_key_with_prefix(name):
                    return str(value).strip()
        except Exception as error:  # The hook is the caller's code.
            raise ConfigError(f"the ApiClient could not refresh its token: {error}") from error
        return None


def _impersonation(user: Json) -> Iterator[tuple[str, str]]:
    for key, header in (("as", "User"), ("as-uid", "Uid")):
        if key in user:
            yield f"Impersonate-{header}", user[key]
    for group in user.get("as-groups", ()):
        yield "Impersonate-Group", str(group)
    for key, values in user.get("as-user-extra", {}).items():
        for value in values if isinstance(values, list) else [values]:
            yield f"Impersonate-Extra-{quote(str(key), safe='')}", str(value)
