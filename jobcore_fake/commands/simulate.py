"""Run the Jobs of a manifest on an in-memory cluster, in virtual time.

Whatever a pod refers to, such as a Secret or a kind of node, is assumed to exist. The timeline
names each assumption.

Exit status: 0 Complete, 1 Failed, 2 bad input, 3 never finishes. With several Jobs, the highest.
"""

from __future__ import annotations

import argparse
import asyncio
import io
import json
import sys
from typing import TYPE_CHECKING

from jobcore.cli import CommandError, printable
from jobcore.files import FileError, read_text
from jobcore.model.wire import Json, format_duration, parse_duration
from jobcore.policy_flags import add_policy_flags, policy_from
from jobcore_fake.commands.pod_flags import add_pod_flags, script_pods

if TYPE_CHECKING:
    from jobcore_fake import Entry
    from jobcore_fake.manifests import Manifest
    from jobcore_fake.simulator import AdmittedJob, Result

_STATUSES = {"Complete": 0, "Failed": 1, None: 3}
_PATIENCE = 1000
_PATIENCE_WITH_PROCESSES = 100
_MOST_OUTPUT_IN_JSON = 16 * 2**20
_BYTES_PER_ENTRY = 128


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="YAML or JSON; - for standard input")
    add_pod_flags(parser)
    parser.add_argument(
        "--cancel-at",
        type=_duration,
        metavar="DURATION",
        help="cancel each Job this long after it is created, such as 90s",
    )
    parser.add_argument(
        "-o",
        "--output",
        choices=("text", "json"),
        default="text",
        help="json is one line for each Job, with job, pods and timeline",
    )
    parser.add_argument(
        "--max-pods",
        type=_positive,
        default=25_000,
        metavar="N",
        help="the most pods and restarts to simulate for one Job (default: %(default)s)",
    )
    add_policy_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from jobcore_fake.manifests import MAX_BYTES, ManifestError, read_manifest

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=arguments.exec)
    try:
        text = read_text(None if arguments.file == "-" else arguments.file, MAX_BYTES)
        manifest = read_manifest(text, with_configuration=arguments.exec)
        if not manifest.jobs:
            found = ", ".join(manifest.skipped[:10]) or "nothing"
            raise ManifestError(f"no Job, CronJob or BatchJob to run; found {found}")
        return asyncio.run(_simulate_all(manifest, arguments))
    except FileError as error:
        raise CommandError(str(error)) from None
    except ManifestError as error:
        source = "standard input" if arguments.file == "-" else printable(arguments.file)
        raise CommandError(f"{source}: {error}") from None


def _positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise argparse.ArgumentTypeError("must be a whole number from 1 to 999999999")
    return int(text)


def _duration(text: str) -> float:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


async def _simulate_all(manifest: Manifest, arguments: argparse.Namespace) -> int:
    from jobcore_fake.simulator import admit

    plans = await admit(manifest, arguments.max_pods, policy_from(arguments))
    for title in manifest.skipped:
        _note(f"skipped {title}")
    for plan in plans:
        for warning in plan.warnings():
            _note(warning)
    names = {plan.job.body["metadata"].get("name") for plan in plans}
    for script in arguments.script:
        if (name := script.selectors.get("job")) and name not in names:
            _note(f"the script for job {name} is unused: the manifest names no such Job")
    statuses: list[int] = []
    for plan in plans:
        if statuses and arguments.output == "text":
            print()
        statuses.append(await _simulate(plan, arguments))
    return max(statuses)


async def _simulate(plan: AdmittedJob, arguments: argparse.Namespace) -> int:
    from jobcore_fake.simulator import Simulation

    patience = _PATIENCE_WITH_PROCESSES if arguments.exec else _PATIENCE
    steps = len(arguments.exit_codes) - 1 + sum(len(each.steps) for each in arguments.script)
    simulation = Simulation(
        plan,
        patience + steps,
        policy=policy_from(arguments),
        nodes=arguments.nodes,
        cancel_at=arguments.cancel_at,
    )
    script_pods(simulation.cluster, arguments, echo=simulation.echo)
    report = _JsonReport() if arguments.output == "json" else _TextReport()
    result = await simulation.run(report.add)
    report.close(result)
    if result.unfinished_because and not (arguments.output == "text" and sys.stdout.isatty()):
        _note(result.unfinished_because)
    return _STATUSES[result.job.outcome]


def _note(text: str) -> None:
    print(f"jobcore simulate: {printable(text)}", file=sys.stderr)


class _TextReport:
    def __init__(self) -> None:
        self._job_deleted = False

    def add(self, entry: Entry) -> None:
        self._job_deleted |= entry.kind == "job-deleted"
        print(entry)

    def close(self, result: Result) -> None:
        job, count = result.job, 0 if self._job_deleted else len(result.pods)
        took = format_duration(round(result.seconds, 1))
        left = "1 pod remains" if count == 1 else f"{count or 'no'} pods remain"
        verdict = f"{job['kind']} {job['metadata']['name']} is {job.outcome} after {took}"
        print(printable(result.unfinished_because or f"{verdict}; {left}"))


class _JsonReport:
    def __init__(self) -> None:
        self._timeline: list[Json] = []
        self._output = 0

    def add(self, entry: Entry) -> None:
        if entry.kind == "container-output":
            self._output += len(entry.details["line"]) + _BYTES_PER_ENTRY
            if self._output > _MOST_OUTPUT_IN_JSON:
                return
        self._timeline.append(entry.to_json())

    def close(self, result: Result) -> None:
        from jobcore_fake import Entry

        if self._output > _MOST_OUTPUT_IN_JSON:
            _note(f"container output past {_MOST_OUTPUT_IN_JSON >> 20} MiB is not in the timeline")
        if why := result.unfinished_because:
            self.add(Entry(result.seconds, "note", None, None, None, {"message": why}))
        report = {"job": result.job, "pods": result.pods, "timeline": self._timeline}
        # Unlike orjson, json escapes all that is not ASCII, and so whatever a terminal acts on.
        print(json.dumps(report, separators=(",", ":")), flush=True)
