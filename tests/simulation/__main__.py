"""The long run: python -m tests.simulation --seeds 20000 --jobs 2"""

import argparse
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

from tests.simulation.run import simulate
from tests.simulation.scenario import from_seed

_LISTED_FAILURES = 40


def _try(seed):
    result = simulate(from_seed(seed))
    return seed, result.violation and str(result.violation), result.reached


def _count(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation")
    parser.add_argument("--seeds", type=_count, default=300, help="how many seeds to run")
    parser.add_argument("--first", type=int, default=0, help="the first of them")
    parser.add_argument("--jobs", type=_count, default=1, help="how many processes to use")
    parser.add_argument("--seed", type=int, help="run this seed alone, and print its timeline")
    arguments = parser.parse_args()
    if arguments.seed is not None:
        result = simulate(from_seed(arguments.seed))
        print(result.report())
        return 1 if result.violation else 0

    started, reached, failures = time.monotonic(), Counter(), {}
    seeds = range(arguments.first, arguments.first + arguments.seeds)
    with ExitStack() as stack:
        results = map(_try, seeds)
        if arguments.jobs > 1:
            pool = stack.enter_context(ProcessPoolExecutor(arguments.jobs))
            results = pool.map(_try, seeds, chunksize=50)
        for seed, violation, seen in results:
            reached.update(seen.keys())
            if violation:
                failures[seed] = violation
    print("Seeds that reached:", ", ".join(f"{name} {n}" for name, n in sorted(reached.items())))
    if failures:
        print(simulate(from_seed(min(failures))).report())
    for seed in sorted(failures)[:_LISTED_FAILURES]:
        print(f"seed {seed}: {failures[seed]}")
    passed, elapsed = len(seeds) - len(failures), time.monotonic() - started
    print(f"{passed} of {len(seeds)} seeds passed in {elapsed:.0f} s")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
