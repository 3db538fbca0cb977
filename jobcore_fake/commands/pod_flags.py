"""The flags that say what containers do, for every command that starts a fake cluster."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jobcore_fake import Container, FakeCluster


def add_pod_flags(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--exit-codes",
        type=_exit_codes,
        default=(0,),
        metavar="1,1,0",
        help="the exit codes of a Job's successive container runs; the last repeats (default: 0)",
    )
    choice.add_argument(
        "--exec",
        action="store_true",
        help="run each container's command on this machine, as you, with no isolation",
    )


def script_pods(
    cluster: FakeCluster,
    arguments: argparse.Namespace,
    *,
    echo: Callable[[Container, bytes], object] | None = None,
) -> None:
    """Make the cluster's containers do as the flags say. `echo` is given real commands' output."""
    from jobcore_fake import Exec

    if arguments.exec:
        cluster.script(Exec(echo=echo))
    else:
        cluster.script(*arguments.exit_codes)


def _exit_codes(text: str) -> tuple[int, ...]:
    words = [word.strip() for word in text.split(",")]
    for word in words:
        if not re.fullmatch(r"[0-9]{1,3}", word) or int(word) > 255:
            raise argparse.ArgumentTypeError(
                f"{word!r} is not an exit code: give numbers from 0 to 255, such as 1,1,0"
            )
    return tuple(map(int, words))
