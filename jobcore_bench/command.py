"""Measure a controller's throughput, latency and cost: jobcore's, or your own beside it.

It runs on the fake, unless --real or --command starts a control plane, or --context names a real
cluster. No container is ever run.

Exit status: 0 if all is well, 1 for a regression or for Jobs that were not run correctly, and 2
for bad input or a cluster that cannot be used.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import pkgutil
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve

from jobcore import BackendError, Json
from jobcore.cli import CommandError, printable
from jobcore.files import FileError, read_text
from jobcore_bench.judge import BadRun
from jobcore_bench.report import BenchReport, check_saved, measured_a_command, throughput_is_luck
from jobcore_bench.workloads import DEFAULT, NAMED, Workload, setup_of

if TYPE_CHECKING:
    from jobcore_bench.under_test import UsersController

_FAILED = 1
_LARGEST_RESULT = 2**20
_UNITS = {"ms": 0.001, "s": 1, "m": 60}


def configure(parser: argparse.ArgumentParser) -> None:
    work = parser.add_argument_group("what to run")
    source = work.add_mutually_exclusive_group()
    source.add_argument(
        "--workload",
        help=f"{', '.join(NAMED)}, or JOBSxCOMPLETIONSxPARALLELISM such as 300x1x1 "
        f"(default: {DEFAULT})",
    )
    source.add_argument("--manifest", metavar="FILE", help="run the Jobs in this file")
    work.add_argument(
        "--failure-rate",
        type=_fraction,
        default=0,
        metavar="RATE",
        help="the share of pods that fail, such as 0.1 or 10%% (default: 0)",
    )
    work.add_argument(
        "--pod-duration",
        type=_durations,
        metavar="TIME",
        help="how long a pod runs, such as 500ms, or a range such as 1s-8s (default: 0)",
    )
    work.add_argument(
        "--latency",
        type=_duration,
        default=0,
        metavar="TIME",
        help="add this to each of the controller's round trips, such as 20ms (default: 0)",
    )
    work.add_argument(
        "--controller",
        metavar="MODULE:NAME",
        help="your sync function, reconcile function or Reconciler, to measure beside jobcore",
    )
    work.add_argument("--runs", type=int, default=5, metavar="N", help="default: 5")
    plane = parser.add_argument_group("a control plane of its own (needs the real extra)")
    plane.add_argument(
        "--real",
        action="store_true",
        help="start etcd and kube-apiserver for each run, from $KUBEBUILDER_ASSETS or PATH",
    )
    plane.add_argument(
        "--command",
        dest="program",  # `command` is the name of the subcommand.
        metavar="COMMAND",
        help='measure "PROGRAM ... {kubeconfig}" as a process, beside jobcore and the floor; '
        "implies --real",
    )
    plane.add_argument(
        "--managed-by",
        metavar="NAME",
        help="the spec.managedBy of that program's Jobs (default: none)",
    )
    cluster = parser.add_argument_group("a real cluster (needs the k8s extra)")
    cluster.add_argument(
        "--context",
        metavar="NAME",
        help="run on this context's cluster, in new namespaces that are removed afterwards",
    )
    cluster.add_argument(
        "--kubeconfig", metavar="FILE", help="default: $KUBECONFIG or ~/.kube/config"
    )
    results = parser.add_argument_group("results")
    results.add_argument(
        "-o", "--output", choices=("table", "json"), default="table", help="default: table"
    )
    results.add_argument("--save", type=_writable, metavar="FILE", help="write the JSON here too")
    results.add_argument(
        "--compare", metavar="FILE", help="exit with 1 if the result is worse than this saved one"
    )
    results.add_argument(
        "--threshold",
        type=_percent,
        metavar="PERCENT",
        help="how much worse a figure may be (default: 20)",
    )
    results.add_argument(
        "--profile", type=_writable, metavar="FILE", help="write one more run's cProfile data here"
    )


def run(arguments: argparse.Namespace) -> int:
    _check_flags(arguments)
    arguments.real |= arguments.program is not None
    workload = _workload(arguments)
    with _blaming(f"--compare {arguments.compare}"):
        setup = setup_of(workload, arguments.latency, arguments.context, arguments.real)
        saved = None if arguments.compare is None else _read_result(arguments.compare, setup)
        if saved:
            _check_same_subject(saved, arguments)
    with redirect_stdout(sys.stderr):  # What the user's controller prints must not spoil the JSON.
        report = _measure(workload, arguments)
    text = json.dumps(report.to_json(), indent=2)
    table = "\n".join(map(printable, str(report).split("\n")))
    print(text if arguments.output == "json" else table)
    threshold = 0.2 if arguments.threshold is None else arguments.threshold
    worse = report.regressions(saved, threshold) if saved else []
    if arguments.save:
        with _blaming(f"--save {arguments.save}"):
            # A regression that became the baseline would pass when the check is run again.
            if not (worse and _is_same_file(arguments.save, arguments.compare)):
                arguments.save.write_text(text + "\n")
    than = f"more than {100 * threshold:g}% worse than in {arguments.compare}"
    if saved and throughput_is_luck(saved):
        _say("Throughput is not compared: chance decides it when pods fail or vary in length")
    if worse:
        raise CommandError("\n".join([f"{than}:", *worse]), _FAILED)
    if saved:
        _say(f"No figure is {than}")
    return 0


def _check_flags(arguments: argparse.Namespace) -> None:
    if arguments.threshold is not None and not arguments.compare:
        raise CommandError("--threshold needs --compare")
    if arguments.kubeconfig is not None and not arguments.context:
        raise CommandError("a real cluster is used only by name: give --context too")
    if arguments.managed_by is not None and arguments.program is None:
        raise CommandError("--managed-by needs --command")
    if arguments.real and arguments.context:
        raise CommandError("--real starts a control plane, and cannot go with --context")
    for flag in ("context", "controller", "profile") if arguments.program is not None else ():
        if getattr(arguments, flag) is not None:
            raise CommandError(f"--command cannot go with --{flag}")


def _check_same_subject(saved: Json, arguments: argparse.Namespace) -> None:
    name = f"{saved.get('controller', 'jobcore')!s:.80}"
    if measured_a_command(saved):
        if arguments.program is None:
            raise ValueError(f"it measured {name}: give --command too")
    elif arguments.program is not None:
        raise ValueError(f"it measured {name} without --command")
    elif name != "jobcore" and not arguments.controller:
        raise ValueError(f"it measured {name}: give --controller too")


def _is_same_file(path: Path, other: str) -> bool:
    return path.exists() and path.samefile(other)


def _measure(workload: Workload, arguments: argparse.Namespace) -> BenchReport:
    from jobcore_bench.running import bench

    controller = None if arguments.controller is None else _load(arguments.controller)
    unusable = (ValueError, BackendError, OSError, *(_plane_errors() if arguments.real else ()))
    try:
        with _terminating_as_interrupted():
            return bench(
                workload,
                controller=controller,
                command=arguments.program,
                managed_by=arguments.managed_by,
                real=arguments.real,
                runs=arguments.runs,
                latency=arguments.latency,
                context=arguments.context,
                kubeconfig=arguments.kubeconfig,
                profile=arguments.profile,
                progress=_say,
            )
    except BadRun as error:
        raise CommandError(f"no figures, since a run went wrong. {error}", _FAILED) from None
    except unusable as error:
        raise CommandError(str(error)) from None


def _plane_errors() -> tuple[type[Exception]]:
    try:
        import_module("jobcore_bench.program_run")
    except ModuleNotFoundError as error:
        raise CommandError(f"needs {error.name}: install jobcore with its [real] extra") from None
    from jobcore_fake.real import MissingBinaries

    return (MissingBinaries,)


def _workload(arguments: argparse.Namespace) -> Workload:
    if arguments.manifest is not None:
        with _blaming(arguments.manifest):
            workload = Workload.from_manifest(arguments.manifest)
    else:
        with _blaming("--workload"):
            workload = Workload.parse(DEFAULT if arguments.workload is None else arguments.workload)
    with _blaming("--pod-duration"):
        seconds = arguments.pod_duration or workload.pod_seconds
        return evolve(workload, failure_rate=arguments.failure_rate, pod_seconds=seconds)


def _load(name: str) -> UsersController:
    if not re.fullmatch(r"[\w.]+:[\w.]+", name) or ".py:" in name:
        raise CommandError(f"--controller {name}: give MODULE:NAME, such as my_operator:reconcile")
    sys.path.insert(0, os.getcwd())  # As `python -m` has it.
    try:
        controller: UsersController = pkgutil.resolve_name(name)
    except (Exception, SystemExit) as error:  # Importing runs the user's code.
        raise CommandError(f"--controller {name}: {type(error).__name__}: {error}") from None
    if controller is None:
        raise CommandError(f"--controller {name}: it is None")
    return controller


def _read_result(path: str, setup: Json) -> Json:
    try:
        saved: Json = json.loads(read_text(path, _LARGEST_RESULT))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not valid JSON: {error}") from None
    check_saved(saved, setup)
    return saved


@contextmanager
def _blaming(subject: str) -> Iterator[None]:
    try:
        yield
    except FileError as error:
        raise CommandError(str(error)) from None
    except (OSError, ValueError) as error:
        raise CommandError(f"{subject}: {getattr(error, 'strerror', None) or error}") from None


@contextmanager
def _terminating_as_interrupted() -> Iterator[None]:
    """So that a cancelled CI job removes its namespaces too."""
    interrupt = signal.signal(signal.SIGINT, signal.default_int_handler)
    terminate = signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, interrupt)
        signal.signal(signal.SIGTERM, terminate)


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def _number(text: str, advice: str, below: float = math.inf) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", text) or float(text) >= below:
        raise argparse.ArgumentTypeError(f"give {advice}")
    return float(text)


def _fraction(text: str) -> float:
    whole = 100 if text.endswith("%") else 1
    return _number(text.removesuffix("%"), "a share below 1, such as 0.1 or 10%", whole) / whole


def _percent(text: str) -> float:
    return _number(text.removesuffix("%"), "a percentage, such as 20") / 100


def _duration(text: str) -> float:
    advice = "a time with its unit, such as 20ms, 1.5s or 2m"
    number = text.rstrip("ms")
    value, unit = _number(number, advice), text.removeprefix(number)
    if value and unit not in _UNITS:
        raise argparse.ArgumentTypeError(f"give {advice}")
    return value * _UNITS.get(unit, 0)


def _durations(text: str) -> tuple[float, float]:
    least, dash, most = text.partition("-")
    return _duration(least), _duration(most if dash else least)


def _writable(text: str) -> Path:
    """Checked at once, so that no measurement is lost."""
    path = Path(text)
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"cannot write to {text}")
    return path
