"""Run benchmarks and print their medians. Every run checks its final counts.

fake      the whole controller on the fake
queue     the work queue
sync      sync_job, by the size of the Job
growth    CPU at four times the failures
large     memory per pod, and the lease beside 100,000 pods
cluster   jobcore, kube-controller-manager and no controller, on a real control plane
fairness  small Jobs beside a large one, on a real control plane
"""

import argparse
import gc
import sys
from pathlib import Path

from . import growth, in_memory, own_backend, parts, real
from .cases import DEFAULTS, Case
from .figures import Figures

SUITES = ("fake", "queue", "sync", "growth", "large", "cluster", "fairness")


def parse(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "suites",
        nargs="*",
        metavar="SUITE",
        help="default: fake and queue, unless --backend is given",
    )
    add(
        "--workload",
        action="append",
        help="as for `jobcore bench`, or with a round-trip time as in burst+20ms; may be repeated",
    )
    add("--scale", type=int, action="append", help="multiply the pods or Jobs; may be repeated")
    add("--contender", action="append", choices=real.CONTENDERS, help="default: all but builtin")
    add("--backend", metavar="MODULE:FUNCTION", help="such as benchmarks.own_backend:example")
    add("--runs", type=int, default=3, help="how many runs each median is of (3)")
    add("--output", type=Path, default=Path("benchmarks/results"), help="for each suite's JSON")
    arguments = parser.parse_args(words)
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite is called {min(unknown)}: there are {', '.join(SUITES)}")
    if min([arguments.runs, *(arguments.scale or ())]) < 1:
        parser.error("--runs and --scale must be at least 1")
    try:
        texts, scales = arguments.workload or DEFAULTS, arguments.scale or [1]
        arguments.cases = [Case.parse(text, scale) for text in texts for scale in scales]
    except ValueError as error:
        parser.error(f"--workload: {error}")
    return arguments


def main(words: list[str] | None = None) -> None:
    arguments = parse(words)
    cases, contenders = arguments.cases, arguments.contender or real.CONTENDERS[:-1]
    suites = {
        "sync": parts.sync,
        "queue": parts.queue,
        "fake": lambda: in_memory.fake(cases),
        "growth": growth.growth,
        "large": in_memory.large,
        "cluster": lambda: real.cluster(cases, contenders),
        "fairness": real.fairness,
        "backend": lambda: own_backend.backend(arguments.backend, cases),
    }
    figures = Figures()
    arguments.output.mkdir(parents=True, exist_ok=True)
    for suite in [*arguments.suites, *["backend"] * bool(arguments.backend)] or SUITES[:2]:
        # A whole round at a time, so that a slow spell of the machine hits every case alike.
        for run in range(1, arguments.runs + 1):
            for case, measures in suites[suite]():
                gc.collect()  # So that the next case does not pay for this one's garbage.
                figures.add(suite, case, measures)
                print(f"{suite}, run {run} of {arguments.runs}: {case}", file=sys.stderr)
        print(figures.table(suite), end="\n\n", flush=True)
        figures.write_json(suite, arguments.output / f"{suite}.json")


if __name__ == "__main__":
    main()
