"""Wait for a Job to end, and save its logs.

Works on any Job, whichever controller runs it, and on a BatchJob.

Exit status: 0 Complete, 1 Failed, 2 bad input or no such Job, 3 timeout.
"""

from __future__ import annotations

import argparse
import os
import sys
from typing import TYPE_CHECKING

from jobcore.cli import BAD_INPUT, CommandError
from jobcore.model.wire import format_duration
from jobcore_k8s.commands.connection import run_async
from jobcore_k8s.commands.target import TIMED_OUT, Target, add_target_flags, duration_from

if TYPE_CHECKING:
    from jobcore.waiting import WaitResult


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_flags(parser)
    parser.add_argument(
        "--logs", metavar="DIR", help="save each container run as DIR/POD.CONTAINER.RESTART.log"
    )
    parser.add_argument(
        "--timeout", metavar="D", help="give up after a time such as 90s or 1h30m (default: never)"
    )
    parser.add_argument(
        "-o",
        "--output",
        choices=["table", "json"],
        default="table",
        help="with json, progress goes to standard error",
    )


def run(arguments: argparse.Namespace) -> int:
    from jobcore_k8s.commands.wait_report import as_json, as_table

    target, timeout = Target.of(arguments), duration_from(arguments, "timeout")
    if arguments.logs == "":
        raise CommandError("--logs must name a folder")

    result = run_async(_wait(arguments, target, timeout))
    print(as_json(result) if arguments.output == "json" else as_table(result), flush=True)
    job = f"{result.job.kind} {target.name}"
    if result.outcome == "Deleted":
        raise CommandError(f"{job} was deleted before its result was seen", BAD_INPUT)
    if result.outcome == "Timeout":
        raise CommandError(f"{job} did not end in {format_duration(timeout or 0)}", TIMED_OUT)
    return 0 if result.outcome == "Complete" else 1


async def _wait(arguments: argparse.Namespace, target: Target, timeout: float | None) -> WaitResult:
    from jobcore.waiting import wait_for_job
    from jobcore.waiting.follower import MAX_STREAMS
    from jobcore_k8s.commands.wait_display import show_progress

    async with target.connect() as (backend, namespace):
        try:
            with show_progress(sys.stderr if arguments.output == "json" else sys.stdout) as show:
                return await wait_for_job(
                    backend,
                    target.name,
                    namespace,
                    kind=target.kind,
                    logs=arguments.logs,
                    timeout=timeout,
                    on_progress=show,
                    max_streams=_affordable(MAX_STREAMS),
                )
        except OSError as error:
            if isinstance(error, BrokenPipeError) or arguments.logs is None:
                raise
            cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
            raise CommandError(f"cannot save logs in {arguments.logs}: {cause}") from error


def _affordable(streams: int) -> int:
    """Streams get half of the open files at most: polls and closing connections need the rest."""
    limit = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    return streams if limit < 0 else min(streams, max(0, limit // 2 - 32))
