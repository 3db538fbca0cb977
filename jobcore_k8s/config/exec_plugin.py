"""Running a kubeconfig's credential plugin.

kubernetes-asyncio's runner has no timeout, hides login prompts and cannot describe the cluster.
"""

import asyncio
import contextlib
import math
import os

import orjson
from attrs import field, frozen

from jobcore.model.wire import Json, parse_time
from jobcore_k8s.config.kubeconfig import Context
from jobcore_k8s.errors import ConfigError

_TIMEOUT = 120.0  # Enough to log in through a browser.
_CLUSTER_FIELDS = (
    "server",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "certificate-authority-data",
    "proxy-url",
)


@frozen
class Credential:
    """A token, a PEM certificate with its key, or both. `expires` is seconds since the epoch."""

    token: str = field(repr=False)
    certificate: str = field(repr=False)
    key: str = field(repr=False)
    expires: float


async def run_plugin(context: Context) -> Credential:
    plugin = context.user.fields["exec"]
    interactive = plugin.get("interactiveMode") != "Never" and os.isatty(0)
    try:
        command = plugin["command"]
        if os.sep in command:
            command = os.path.join(os.path.dirname(os.path.abspath(context.user.file)), command)
        variables = {each["name"]: each["value"] for each in plugin.get("env") or ()}
        variables["KUBERNETES_EXEC_INFO"] = _request(context, interactive)
        child = await asyncio.create_subprocess_exec(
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
    try:
        async with asyncio.timeout(_TIMEOUT):
            output, complaint = await child.communicate()
    except TimeoutError:
        raise ConfigError(f"credential plugin {command} ran for over {_TIMEOUT:g} s") from None
    finally:
        if child.returncode is None:
            with contextlib.suppress(ProcessLookupError, TimeoutError):
                child.kill()
                await asyncio.wait_for(child.wait(), 1)  # Its own children may hold the pipes.
    if child.returncode:
        why = _one_line((complaint or b"")[-500:].decode(errors="replace"))
        message = f"credential plugin {command} exited with status {child.returncode}: {why}"
        raise ConfigError(message.rstrip(": "))
    return _parse(output, command)


def _request(context: Context, interactive: bool) -> str:
    plugin, cluster = context.user.fields["exec"], context.cluster.fields
    spec: Json = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = {key: cluster[key] for key in _CLUSTER_FIELDS if key in cluster}
        for extension in cluster.get("extensions", ()):
            if extension["name"] == "client.authentication.k8s.io/exec":
                spec["cluster"]["config"] = extension["extension"]
    request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    return orjson.dumps(request).decode()


def _parse(output: bytes, command: str) -> Credential:
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        status = orjson.loads(output)["status"]
        token, certificate, key = (
            str(status.get(name) or "")
            for name in ("token", "clientCertificateData", "clientKeyData")
        )
        expiry = status.get("expirationTimestamp")
        if token or (certificate and key):
            return Credential(token, certificate, key, parse_time(expiry) if expiry else math.inf)
    raise ConfigError(f"credential plugin {command} printed no valid ExecCredential")


def _one_line(text: str) -> str:
    return " ".join(text.split())
