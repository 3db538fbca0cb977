"""What a credential plugin says on stderr."""

import asyncio

from jobcore_k8s.config.exec_plugin import _relay


async def test_a_line_that_comes_in_pieces_is_logged_whole(caplog):
    stderr = asyncio.StreamReader()
    relay = asyncio.create_task(_relay(stderr, "/bin/login"))
    for piece in (b"Please", b" sign in\nCode:"):
        stderr.feed_data(piece)
        await asyncio.sleep(0)
    stderr.feed_eof()
    assert await relay == "Please sign in Code:"
    assert caplog.messages == ["login: Please sign in", "login: Code:"]
