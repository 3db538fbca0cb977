"""Running a kubeconfig's credential plugin, by client-go's ExecCredential protocol."""

import asyncio
import base64
import contextlib
import logging
import math
import os
import time

import orjson
from attrs import field, frozen

from jobcore.cli import printable
from jobcore.model.wire import Json, parse_time
from jobcore_k8s.config.kubeconfig import KubeContext
from jobcore_k8s.config.tls import Pem
from jobcore_k8s.errors import ConfigError

logger = logging.getLogger(__name__)

_REST_OF_LINE_SECONDS = 0.5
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
    command, child = await _start(context, authority, interactive)
    assert child.stdout
    try:
        async with asyncio.timeout(_TIMEOUT):
            output, said, _ = await asyncio.gather(
                child.stdout.read(), _relay(child.stderr, command), child.wait()
            )
    except TimeoutError:
        raise ConfigError(f"credential plugin {command} ran for over {_TIMEOUT:g} s") from None
    finally:
        if child.returncode is None:
            with contextlib.suppress(ProcessLookupError, TimeoutError):
                child.kill()
                await asyncio.wait_for(child.wait(), 1)  # Its own children may hold the pipes.
    if child.returncode:
        message = f"credential plugin {command} exited with status {child.returncode}: {said}"
        raise ConfigError(message.rstrip(": "))
    if credential := _parse(output, plugin["apiVersion"]):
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
) -> tuple[str, asyncio.subprocess.Process]:
    plugin = context.user.fields["exec"]
    try:
        command = plugin["command"]
        if plugin["apiVersion"] not in _API_VERSIONS:
            raise ConfigError(f"a plugin's apiVersion must be {' or '.join(_API_VERSIONS)}")
        if os.sep in command:
            command = os.path.join(os.path.dirname(os.path.abspath(context.user.file)), command)
        variables = {each["name"]: each.get("value") or "" for each in plugin.get("env") or ()}
        variables["KUBERNETES_EXEC_INFO"] = _exec_info(context, authority, interactive)
        return command, await asyncio.create_subprocess_exec(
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


async def _relay(stderr: asyncio.StreamReader | None, command: str) -> str:
    """Log its words as they come, since it may be waiting for a login. Returns the last of them."""
    said = ""
    while stderr and (chunk := await stderr.read(2**16)):
        # A line may come in pieces, and a prompt may never end its line.
        with contextlib.suppress(TimeoutError, ValueError):
            if not chunk.endswith(b"\n"):
                chunk += await asyncio.wait_for(stderr.readline(), _REST_OF_LINE_SECONDS)
        text = chunk.decode(errors="replace")
        for line in filter(str.strip, text.splitlines()):
            logger.warning("%s: %s", os.path.basename(command), printable(line))
        said = (said + text)[-500:]
    return _one_line(said)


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
