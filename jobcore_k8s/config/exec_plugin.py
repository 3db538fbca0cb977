"""Running a kubeconfig's credential plugin, by client-go's ExecCredential protocol."""

import asyncio
import base64
import contextlib
import math
import os
import time

import orjson
from attrs import field, frozen

from jobcore.model.wire import Json, parse_time
from jobcore_k8s.config.kubeconfig import KubeContext
from jobcore_k8s.config.plugin_process import PluginProcess
from jobcore_k8s.config.tls import Pem
from jobcore_k8s.errors import ConfigError

_TIMEOUT = 120.0  # Enough to log in through a browser.
_API_VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")
_CLUSTER_FIELDS = (
    "server",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "proxy-url",
    "disable-compression",
)


@frozen
class Credential:
    """A token, a certificate with its key, or both. `expires` is seconds since the epoch."""

    token: str = field(repr=False)
    certificate: Pem | None
    key: Pem | None
    expires: float

    @property
    def lifetime(self) -> float:
        """Seconds until the plugin should run again: early enough for a slow one to finish."""
        left = self.expires - time.time()
        return max(left / 2, min(0.9 * left, left - 60))


async def run_plugin(context: KubeContext, authority: Pem | None) -> Credential:
    plugin = context.user.fields["exec"]
    interactive = _is_interactive(plugin)
    transport, process = await _start(context, authority, interactive)
    command = process.command
    try:
        status = await asyncio.wait_for(process.finish(transport), _TIMEOUT)
    except TimeoutError:
        raise ConfigError(f"credential plugin {command} ran for over {_TIMEOUT:g} s") from None
    said = _one_line(process.last_words)
    if status:
        message = f"credential plugin {command} exited with status {status}: {said}"
        raise ConfigError(message.rstrip(": "))
    if credential := _parse(process.output, plugin["apiVersion"]):
        return credential
    message = f"credential plugin {command} printed no valid ExecCredential: {said}"
    raise ConfigError(message.rstrip(": "))


def _is_interactive(plugin: Json) -> bool:
    mode = plugin.get("interactiveMode") or "IfAvailable"
    if mode not in ("Never", "IfAvailable", "Always"):
        raise ConfigError("a plugin's interactiveMode must be Never, IfAvailable or Always")
    if mode == "Always" and not os.isatty(0):
        raise ConfigError("the credential plugin needs a terminal, and standard input is not one")
    return mode != "Never" and os.isatty(0)


async def _start(
    context: KubeContext, authority: Pem | None, interactive: bool
) -> tuple[asyncio.SubprocessTransport, PluginProcess]:
    plugin = context.user.fields["exec"]
    try:
        command = plugin["command"]
        if plugin["apiVersion"] not in _API_VERSIONS:
            raise ConfigError(f"a plugin's apiVersion must be {' or '.join(_API_VERSIONS)}")
        if os.sep in command:
            command = os.path.join(os.path.dirname(os.path.abspath(context.user.file)), command)
        variables = {each["name"]: each.get("value") or "" for each in plugin.get("env") or ()}
        variables["KUBERNETES_EXEC_INFO"] = _exec_info(context, authority, interactive)
        return await asyncio.get_running_loop().subprocess_exec(
            lambda: PluginProcess(command),
            command,
            *plugin.get("args") or (),
            env=os.environ | variables,
            stdin=None if interactive else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=None if interactive else asyncio.subprocess.PIPE,
        )
    except (KeyError, TypeError, ValueError):
        raise ConfigError(
            f'exec of user "{context.user.name}" needs an apiVersion and a command, '
            "and only strings in args and env"
        ) from None
    except OSError as error:
        hint = _one_line(str(plugin.get("installHint") or ""))
        message = f"cannot run credential plugin {command}: {error.strerror}. {hint}"
        raise ConfigError(message.rstrip(". ")) from None


def _exec_info(context: KubeContext, authority: Pem | None, interactive: bool) -> str:
    plugin, cluster = context.user.fields["exec"], context.cluster.fields
    spec: Json = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = {key: cluster[key] for key in _CLUSTER_FIELDS if key in cluster}
        if authority:
            encoded = base64.b64encode(authority.data).decode()
            spec["cluster"]["certificate-authority-data"] = encoded
        for extension in cluster.get("extensions", ()):
            if extension["name"] == "client.authentication.k8s.io/exec":
                spec["cluster"]["config"] = extension["extension"]
    request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    return orjson.dumps(request).decode()


def _parse(output: bytes, api_version: str) -> Credential | None:
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        answer = orjson.loads(output)
        status = answer["status"]
        if answer.get("apiVersion", api_version) != api_version:
            raise ConfigError(f"the credential plugin did not answer in {api_version}")
        token = (status.get("token") or "").strip()
        certificate, key = (
            Pem(status[name].encode()) if status.get(name) else None
            for name in ("clientCertificateData", "clientKeyData")
        )
        expiry = status.get("expirationTimestamp")
        if (token or certificate) and bool(certificate) == bool(key):
            return Credential(token, certificate, key, parse_time(expiry) if expiry else math.inf)
    return None


def _one_line(text: str) -> str:
    return " ".join(text.split())
