"""The long run: python -m tests.simulation --seeds 20000 --jobs 2"""

import argparse
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

from tests.simulation.run import collect_seldom, simulate, try_seed
from tests.simulation.scenario import from_seed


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

    collect_seldom()
    started, reached, failed = time.monotonic(), Counter(), []
    uses, seeds_excused = Counter(), Counter()
    seeds = range(arguments.first, arguments.first + arguments.seeds)
    with ExitStack() as stack:
        results = map(try_seed, seeds)
        if arguments.jobs > 1:
            pool = stack.enter_context(
                ProcessPoolExecutor(arguments.jobs, initializer=collect_seldom)
            )
            results = pool.map(try_seed, seeds, chunksize=50)
        for seed, broken, seen, excuses in results:
            reached.update(seen)
            uses.update(excuses)
            seeds_excused.update(excuses.keys())
            if broken:
                failed.append(seed)
                print(f"seed {seed}: {broken}", flush=True)
    print("Seeds that reached:", ", ".join(f"{name} {n}" for name, n in sorted(reached.items())))
    print(f"{'Excuse':56}{'Uses':>7}{'Seeds':>7}")
    for excuse, count in sorted(uses.items()):
        print(f"{excuse:56}{count:7}{seeds_excused[excuse]:7}")
    if failed:
        print(f"For a timeline: python -m tests.simulation --seed {failed[0]}")
    passed, elapsed = len(seeds) - len(failed), time.monotonic() - started
    print(f"{passed} of {len(seeds)} seeds passed in {elapsed:.0f} s")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
