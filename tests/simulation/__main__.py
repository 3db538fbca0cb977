"""The long run: python -m tests.simulation --seeds 20000 --jobs 2"""

import argparse
import gc
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

from tests.simulation.run import simulate
from tests.simulation.scenario import from_seed

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def _try(seed):
    """What was broken, if anything, and what was reached. No seed can end the whole run."""
    try:
        result = simulate(from_seed(seed))
    except Exception as error:
        return seed, f"the run itself failed: {error!r}", ()
    broken = result.violation and (str(result.violation) or repr(result.violation))
    return seed, broken, tuple(result.reached)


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

    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    started, reached, failed = time.monotonic(), Counter(), []
    seeds = range(arguments.first, arguments.first + arguments.seeds)
    with ExitStack() as stack:
        results = map(_try, seeds)
        if arguments.jobs > 1:
            pool = stack.enter_context(ProcessPoolExecutor(arguments.jobs))
            results = pool.map(_try, seeds, chunksize=50)
        for seed, broken, seen in results:
            reached.update(seen)
            if broken:
                failed.append(seed)
                print(f"seed {seed}: {broken}", flush=True)
    print("Seeds that reached:", ", ".join(f"{name} {n}" for name, n in sorted(reached.items())))
    if failed:
        print(f"For a timeline: python -m tests.simulation --seed {failed[0]}")
    passed, elapsed = len(seeds) - len(failed), time.monotonic() - started
    print(f"{passed} of {len(seeds)} seeds passed in {elapsed:.0f} s")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
