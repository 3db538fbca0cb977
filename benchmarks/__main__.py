"""The manual's runs of `jobcore bench`: the built-in controller beside jobcore and the floor."""

import argparse
import json
import sys
from functools import partial
from pathlib import Path

from attrs import evolve

from jobcore_bench import BadRun, BenchReport, bench

BUILTIN = "kube-controller-manager"
TUNED = (
    f"{BUILTIN} --controllers=job --leader-elect=false --secure-port=0 --kubeconfig {{kubeconfig}} "
    "--kube-api-qps=5000 --kube-api-burst=5000 --concurrent-job-syncs=50"
)
# The workload, and the seconds added to each round trip.
ROWS = {
    "serial": ("serial", 0),
    "wide": ("wide", 0),
    "burst": ("burst", 0),
    "many": ("many", 0),
    "staggered": ("staggered", 0),
    "burst+20ms": ("burst", 0.02),
}
RESULTS = Path("benchmarks/results")
RETRIES = 5

say = partial(print, file=sys.stderr)


def one_round(row: str, retries: int = RETRIES) -> BenchReport:
    """The built-in controller now and then runs too many pods. jobcore gets no second try."""
    workload, latency = ROWS[row]
    try:
        return bench(workload, command=TUNED, runs=1, latency=latency, progress=say)
    except BadRun as error:
        if not retries or f"{BUILTIN}: " not in str(error):
            raise
        say(f"Repeating a round of {row}. {error}")
        return one_round(row, retries - 1)


def measure(row: str, runs: int) -> BenchReport:
    rounds = [one_round(row) for _ in range(runs)]
    parts = ("runs", "jobcore_runs", "floor_runs")
    merged = {part: [run for each in rounds for run in getattr(each, part)] for part in parts}
    return evolve(rounds[0], **merged)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: {' '.join(ROWS)}")
    parser.add_argument("--runs", type=int, default=3, help="default: 3")
    arguments = parser.parse_args()
    if arguments.runs < 1 or not set(arguments.rows) <= set(ROWS):
        parser.error(f"give at least one run, and rows from {', '.join(ROWS)}")
    RESULTS.mkdir(exist_ok=True)
    for row in arguments.rows or ROWS:
        report = measure(row, arguments.runs)
        print(f"# {row}\n{report}\n", flush=True)
        (RESULTS / f"{row}.json").write_text(json.dumps(report.to_json(), indent=2) + "\n")
