"""A credential plugin's process: its answer, and what it says on the way."""

import asyncio
import contextlib
import logging
import os

from jobcore.cli import printable
from jobcore_k8s.config.files import LARGEST_CREDENTIAL
from jobcore_k8s.errors import ConfigError

logger = logging.getLogger(__name__)

_REST_OF_LINE_SECONDS = 0.5
_STDOUT, _STDERR = 1, 2


class PluginProcess(asyncio.SubprocessProtocol):
    """A plugin is done when it has exited and closed its stdout, as for kubectl.

    asyncio's own Process would wait for stderr too, which an agent that the plugin left running may
    hold for hours.
    """

    def __init__(self, command: str) -> None:
        self.command = command
        self.output = b""
        self.last_words = ""
        self._stderr = asyncio.StreamReader()
        self._exited, self._answered = asyncio.Event(), asyncio.Event()

    async def finish(self, transport: asyncio.SubprocessTransport) -> int | None:
        """The plugin's exit status. Cancelling this call kills the plugin."""
        # An interactive plugin writes its stderr straight to the terminal.
        if transport.get_pipe_transport(_STDERR) is None:
            self._stderr.feed_eof()
        relay = asyncio.create_task(self._relay())
        try:
            await self._answered.wait()
            if len(self.output) > LARGEST_CREDENTIAL:
                raise ConfigError(
                    f"credential plugin {self.command} printed more than the limit of "
                    f"{LARGEST_CREDENTIAL >> 20} MiB"
                )
            await self._exited.wait()
            await asyncio.wait([relay], timeout=_REST_OF_LINE_SECONDS)
            return transport.get_returncode()
        finally:
            transport.close()
            # Wait only briefly: we cannot kill a plugin that runs as root.
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(asyncio.gather(relay, self._exited.wait()), 1)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == _STDOUT:
            self.output += data
            if len(self.output) > LARGEST_CREDENTIAL:
                self._answered.set()
        else:
            self._stderr.feed_data(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == _STDOUT:
            self._answered.set()
        else:
            self._stderr.feed_eof()

    def process_exited(self) -> None:
        self._exited.set()

    async def _relay(self) -> None:
        """Log the plugin's stderr as it arrives, since the plugin may be prompting for a login."""
        while chunk := await self._stderr.read(2**16):
            # A line may come in pieces, and a prompt may never end its line.
            with contextlib.suppress(TimeoutError, ValueError):
                if not chunk.endswith(b"\n"):
                    chunk += await asyncio.wait_for(self._stderr.readline(), _REST_OF_LINE_SECONDS)
            text = chunk.decode(errors="replace")
            for line in filter(str.strip, text.splitlines()):
                logger.warning("%s: %s", os.path.basename(self.command), printable(line))
            self.last_words = (self.last_words + text)[-500:]
