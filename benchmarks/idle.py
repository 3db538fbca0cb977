"""The CPU that 30 idle days of virtual time take, with an operator running."""

import argparse
import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path

from jobcore import JOBS, Controller, Resource
from jobcore.runtime import Manager, Reconciler
from jobcore_fake import FakeCluster

MAPS = Resource("", "v1", "configmaps", "ConfigMap")


async def reconcile(config_map, client) -> None:
    client.owned(JOBS)


async def idle_seconds(days: float) -> float:
    """Uses only what every release has."""
    async with FakeCluster(controller=False) as cluster:
        backend = cluster.backend
        await backend.create(MAPS, "default", {"metadata": {"name": "a"}})
        async with Manager(backend, Reconciler(MAPS, reconcile, owns=[JOBS]), Controller(backend)):
            await cluster.run_until_idle()
            start = time.process_time()
            await cluster.advance(days * 86_400)
            return time.process_time() - start


def idle_seconds_of(checkout: Path, days: float) -> float:
    command = [sys.executable, __file__, f"--days={days}", "--bare"]
    return float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(checkout)}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, metavar="DIR", help="a checkout of another release")
    parser.add_argument("--days", type=float, default=30)
    parser.add_argument("--bare", action="store_true", help="print only the seconds")
    arguments = parser.parse_args()
    if arguments.against and not (arguments.against / "jobcore_fake").is_dir():
        parser.error(f"{arguments.against} is not a checkout of jobcore")
    ours = asyncio.run(idle_seconds(arguments.days))
    print(ours if arguments.bare else f"{arguments.days:g} idle days: {1000 * ours:,.2f} ms of CPU")
    if arguments.against:
        theirs = idle_seconds_of(arguments.against, arguments.days)
        print(f"{arguments.against}: {1000 * theirs:,.2f} ms, {theirs / ours:,.0f} times as much")


if __name__ == "__main__":
    main()
