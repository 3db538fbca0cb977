"""The files that one run of a real command gets, in place of the user's own."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from jobcore.model.wire import Json
from jobcore_fake.api.admission import mounts_token
from jobcore_fake.node.container import Container
from jobcore_fake.node.execution import LONGEST_MESSAGE

WriteAccount: TypeAlias = Callable[[Path, str], dict[str, str]]
"""Writes a service account for a namespace into a directory, and returns its variables."""

# What an image would provide. The rest of this process's environment is not passed on.
_INHERITED = ("PATH", "LANG", "TMPDIR")
_TERMINATION_LOG = "/dev/termination-log"


class Sandbox:
    """An empty home, credentials for the fake alone, and a file for the termination message."""

    def __init__(self, container: Container, write_account: WriteAccount) -> None:
        self._container = container
        self._folder = TemporaryDirectory(prefix="jobcore-pod-", ignore_cleanup_errors=True)
        self._root = Path(self._folder.name)
        (self._root / "home").mkdir()
        namespace = container.pod["metadata"]["namespace"]
        self._access = write_account(self._root / "serviceaccount", namespace)
        path = container.spec.get("terminationMessagePath") or _TERMINATION_LOG
        self._message_file = str(self._root / "message") if path == _TERMINATION_LOG else path
        self._message_before = _version_of(self._message_file)

    def request(self) -> Json:
        """What the supervisor is to run."""
        container = self._container
        pod, directory = container.pod, container.spec.get("workingDir") or ""
        variables = {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            "HOME": str(self._root / "home"),
            "HOSTNAME": pod["spec"].get("hostname") or pod["metadata"]["name"],
            **{name: self._redirected(value) for name, value in container.env.items()},
            # Last: a manifest's variables must not lead the command to another cluster.
            **self._access,
        }
        mounts_account = mounts_token(container.spec)
        return {
            "argv": [self._redirected(word) for word in container.command],
            "env": variables,
            "cwd": directory if os.path.isdir(directory) else None,
            "sandbox": str(self._root),
            "serviceAccount": str(self._root / "serviceaccount") if mounts_account else None,
        }

    def termination_message(self) -> str:
        """A file at the container's own path counts only if it was written during this run."""
        if _version_of(self._message_file) not in (None, self._message_before):
            with suppress(OSError), open(self._message_file, "rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - LONGEST_MESSAGE, 0))
                return file.read(LONGEST_MESSAGE).decode(errors="replace")
        return ""

    def remove(self) -> None:
        self._folder.cleanup()

    def _redirected(self, text: str) -> str:
        """This machine has no /dev/termination-log, and containers must not share one."""
        return text.replace(_TERMINATION_LOG, self._message_file)


def _version_of(path: str) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        if stat.S_ISREG((found := os.stat(path)).st_mode):
            return found.st_mtime_ns, found.st_size
    return None
