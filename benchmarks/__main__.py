"""Run benchmarks and print their medians. Every run checks its final counts.

sync      sync_job, by the size of the Job
queue     the work queue
fake      the whole controller on the fake
large     memory per pod, and the lease beside 100,000 pods
cluster   jobcore, kube-controller-manager and no controller, on a real control plane
fairness  small Jobs beside a large one, on a real control plane
"""

import argparse
import gc
import sys
from pathlib import Path

from . import in_memory, own_backend, parts, real
from .figures import Figures
from .workloads import WORKLOADS, parse_workload

SUITES = ("sync", "queue", "fake", "large", "cluster", "fairness")


def parse(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="default: all, unless --backend is given")
    add(
        "--workload",
        action="append",
        help=f"{', '.join(WORKLOADS)}, or JOBSxCOMPLETIONSxPARALLELISM; may be repeated",
    )
    add("--scale", type=int, action="append", help="multiply the pods or Jobs; may be repeated")
    add("--contender", action="append", choices=real.CONTENDERS, help="may be repeated")
    add("--backend", metavar="MODULE:FUNCTION", help="such as benchmarks.own_backend:example")
    add("--runs", type=int, default=3, help="how many runs each median is of (3)")
    add("--output", type=Path, default=Path("benchmarks/results"), help="for the JSON and the plot")
    arguments = parser.parse_args(words)
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite is called {min(unknown)}: there are {', '.join(SUITES)}")
    if min([arguments.runs, *(arguments.scale or ())]) < 1:
        parser.error("--runs and --scale must be at least 1")
    try:
        chosen = [parse_workload(text) for text in arguments.workload or WORKLOADS]
    except ValueError as error:
        parser.error(f"--workload: {error}")
    arguments.workloads = [each.scaled(by) for each in chosen for by in arguments.scale or [1]]
    return arguments


def main(words: list[str] | None = None) -> None:
    arguments = parse(words)
    workloads, contenders = arguments.workloads, arguments.contender or real.CONTENDERS
    suites = {
        "sync": parts.sync,
        "queue": parts.queue,
        "fake": lambda: in_memory.fake(workloads),
        "large": in_memory.large,
        "cluster": lambda: real.cluster(workloads, contenders),
        "fairness": real.fairness,
        "backend": lambda: own_backend.backend(arguments.backend, workloads),
    }
    figures = Figures()
    arguments.output.mkdir(parents=True, exist_ok=True)
    for suite in [*arguments.suites, *["backend"] * bool(arguments.backend)] or SUITES:
        # A whole round at a time, so that a slow spell of the machine hits every case alike.
        for run in range(1, arguments.runs + 1):
            for case, measures in suites[suite]():
                gc.collect()  # So that the next case does not pay for this one's garbage.
                figures.add(suite, case, measures)
                print(f"{suite}, run {run} of {arguments.runs}: {case}", file=sys.stderr)
        print(figures.table(suite), end="\n\n", flush=True)
        figures.write_json(arguments.output / "figures.json")
    plotted = figures.write_plot(arguments.output / "cluster.png")
    print(
        f"Wrote figures.json{' and cluster.png' * plotted} to {arguments.output}", file=sys.stderr
    )


if __name__ == "__main__":
    main()
