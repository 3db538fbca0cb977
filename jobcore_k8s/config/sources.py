"""The three places that credentials come from: a kubeconfig, a pod and the caller's client.

Each fills in a kubernetes-asyncio Configuration, and does so anew on every load: left alone, that
client goes on sending a token after it has expired or been replaced.
"""

import base64
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from kubernetes_asyncio.client import ApiClient, Configuration
from kubernetes_asyncio.config import ConfigException, incluster_config
from kubernetes_asyncio.config.kube_config import KubeConfigLoader

from jobcore.model.wire import Json
from jobcore_k8s.config.access import Access, AccessBuilder, AccessSource, read_file
from jobcore_k8s.config.exec_plugin import run_plugin
from jobcore_k8s.config.kubeconfig import Context, read_context, save_auth_provider
from jobcore_k8s.errors import ConfigError

_FILE_LIFETIME = 60.0  # How often client-go reads a token file.
_HOOK_LIFETIME = 1.0


def find_source(kubeconfig: str | os.PathLike[str] | None, context: str | None) -> AccessSource:
    """As kubectl looks: the given file, $KUBECONFIG or ~/.kube/config, then the pod's account."""
    if kubeconfig is not None:
        return KubeconfigSource(read_context([os.path.expanduser(kubeconfig)], context))
    places = os.environ.get("KUBECONFIG") or "~/.kube/config"
    files = list(filter(os.path.exists, map(os.path.expanduser, places.split(os.pathsep))))
    if files:
        return KubeconfigSource(read_context(files, context))
    if context is not None:
        raise ConfigError(f'no kubeconfig at {places} to take context "{context}" from')
    if os.environ.get(incluster_config.SERVICE_HOST_ENV_NAME):
        return PodSource()
    raise ConfigError(f"no kubeconfig at {places}, and this is not a pod in a cluster")


class KubeconfigSource:
    def __init__(self, context: Context) -> None:
        self.namespace = context.namespace
        self._context = context
        self._builder = AccessBuilder()

    async def load(self) -> Access:
        cluster, user = dict(self._context.cluster.fields), dict(self._context.user.fields)
        if "://" not in cluster["server"]:
            cluster["server"] = f"https://{cluster['server']}"
        if "tokenFile" in user:
            user["token"] = _read_token(user.pop("tokenFile"))
        if "auth-provider" in user and user["auth-provider"].get("name") not in ("oidc", "gcp"):
            name = self._context.user.name
            raise ConfigError(f'the auth-provider of user "{name}" is not supported: use exec')
        lifetime = _FILE_LIFETIME
        if user.pop("exec", None):
            lifetime = await self._add_plugin_credential(user)
        # The loader would leave inline keys in files until the process exits, if it exits cleanly.
        with _Scratch() as scratch:
            _move_inline_data(cluster, "certificate-authority", scratch)
            _move_inline_data(user, "client-certificate", scratch)
            _move_inline_data(user, "client-key", scratch)
            configuration = await self._configure(cluster, user)
            return await self._builder.build(
                configuration, lifetime=lifetime, headers=_impersonation(user)
            )

    async def _add_plugin_credential(self, user: Json) -> float:
        """Returns the seconds for which it can be used."""
        credential = await run_plugin(self._context)
        if credential.token:
            user["token"] = credential.token
        if credential.certificate:
            user["client-certificate-data"] = base64.b64encode(credential.certificate.encode())
            user["client-key-data"] = base64.b64encode(credential.key.encode())
        # A plugin may serve its cached credential to the very end: do not run it in a loop.
        return max(0.9 * (credential.expires - time.time()), 1.0)

    async def _configure(self, cluster: Json, user: Json) -> Configuration:
        document = {
            "current-context": "only",
            "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
            "clusters": [{"name": "only", "cluster": cluster}],
            "users": [{"name": "only", "user": user}],
        }
        configuration = Configuration()
        try:
            loader = KubeConfigLoader(
                document, config_persister=lambda _: save_auth_provider(self._context.user)
            )
            await loader.load_and_set(configuration)
        except Exception as error:  # An auth-provider lets anything through.
            raise ConfigError(f"kubeconfig {self._context.user.file}: {error}") from error
        return configuration


class PodSource:
    """The service account that Kubernetes mounts in a pod."""

    def __init__(self) -> None:
        path = Path(incluster_config.SERVICE_TOKEN_FILENAME).with_name("namespace")
        self.namespace = read_file(str(path)).decode().strip() if path.exists() else "default"
        self._builder = AccessBuilder()

    async def load(self) -> Access:
        configuration = Configuration()
        try:
            incluster_config.load_incluster_config(configuration, try_refresh_token=False)
        except (ConfigException, OSError) as error:
            raise ConfigError(f"cannot use this pod's service account: {error}") from None
        return await self._builder.build(configuration, lifetime=_FILE_LIFETIME)


class ClientSource:
    """The caller's ApiClient, whose refresh hook decides when its token changes."""

    namespace = "default"

    def __init__(self, client: ApiClient) -> None:
        self._client = client
        self._builder = AccessBuilder()

    async def load(self) -> Access:
        configuration = self._client.configuration
        try:
            return await self._builder.build(
                configuration,
                lifetime=_HOOK_LIFETIME,
                headers=self._client.default_headers.items(),
                proxy_from_environment=getattr(configuration, "trust_env", True),
            )
        except ConfigError:
            raise
        except Exception as error:  # The hook is the caller's code.
            raise ConfigError(f"the ApiClient could not refresh its token: {error}") from error


class _Scratch:
    """A private folder that is made on first use, since a root filesystem may be read-only."""

    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def write(self, name: str, content: bytes) -> str:
        try:
            self._folder = self._folder or tempfile.TemporaryDirectory(prefix="jobcore-")
            path = Path(self._folder.name, name)
            path.write_bytes(content)
        except OSError as error:
            raise ConfigError(f"cannot put {name}-data in a temporary file: {error}") from None
        return str(path)

    def __enter__(self) -> "_Scratch":
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder:
            self._folder.cleanup()


def _read_token(path: str) -> str:
    if token := read_file(path).decode(errors="replace").strip():
        return token
    raise ConfigError(f"the token file {path} is empty")


def _move_inline_data(fields: Json, name: str, scratch: _Scratch) -> None:
    if data := fields.pop(f"{name}-data", None):
        try:
            fields[name] = scratch.write(name, base64.b64decode(data))
        except ValueError:
            raise ConfigError(f"{name}-data in the kubeconfig is not base64") from None


def _impersonation(user: Json) -> Iterator[tuple[str, str]]:
    """kubernetes-asyncio ignores these fields, and would act with the wrong rights."""
    for key, header in (("as", "User"), ("as-uid", "Uid")):
        if key in user:
            yield f"Impersonate-{header}", user[key]
    for group in user.get("as-groups", ()):
        yield "Impersonate-Group", str(group)
    for key, values in user.get("as-user-extra", {}).items():
        for value in values if isinstance(values, list) else [values]:
            yield f"Impersonate-Extra-{quote(str(key), safe='')}", str(value)
