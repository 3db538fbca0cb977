"""What a credential plugin says on stderr."""

import asyncio

from jobcore_k8s.config.plugin_process import PluginProcess


async def test_a_line_that_comes_in_pieces_is_logged_whole(caplog):
    process = PluginProcess("/bin/login")
    relay = asyncio.create_task(process._relay())
    for piece in (b"Please", b" sign in\nCode:"):
        process.pipe_data_received(2, piece)
        await asyncio.sleep(0)
    process.pipe_connection_lost(2, None)
    await relay
    assert process.last_words == "Please sign in\nCode:"
    assert caplog.messages == ["login: Please sign in", "login: Code:"]
