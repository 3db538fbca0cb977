"""The deep search: python -m tests.exhaustive [CASE ...] [--faults N] [--failures N]"""

import argparse
import sys
import time

from tests.exhaustive.cases import CASES
from tests.exhaustive.cluster import Bound
from tests.exhaustive.search import search


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.exhaustive")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}")
    parser.add_argument("--quick", action="store_true", help="use the bounds of the test suite")
    for what in Bound._fields:
        parser.add_argument(f"--{what}", type=int, choices=range(10), help="allow so many instead")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.cases if name not in CASES]:
        parser.error(f"no case is called {unknown[0]!r}")

    given = {key: n for key, n in vars(arguments).items() if key in Bound._fields and n is not None}
    states, broken, began = 0, [], time.process_time()
    for case in map(CASES.get, arguments.cases or CASES):
        bound = case.quick if arguments.quick else case.deep
        bound = bound._replace(**given)
        started, finding = time.process_time(), search(case, bound)
        seconds, endings = time.process_time() - started, ", ".join(sorted(finding.endings))
        size = f"{bound} {finding.states:10,} states {seconds:5.1f} s"
        print(f"{case.name:22}{size}  {endings}", flush=True)
        states += finding.states
        if finding.violation:
            broken.append(case.name)
            print(finding.transcript, flush=True)
    verdict = f"a promise is broken in {', '.join(broken)}" if broken else "every promise holds"
    print(f"{states:,} states in {time.process_time() - began:.0f} s of CPU: {verdict}")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
