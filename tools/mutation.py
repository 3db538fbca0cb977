"""Run mutmut on a seeded sample of the mutants of jobcore/sync, and show those that survive."""

import argparse
import random
import subprocess
import sys

from mutmut.__main__ import get_diff_for_mutant

_ANY_MUTANT = "jobcore.sync.job.x_sync_job__mutmut_1"
_LEAST_KILLED = 0.9


def _mutmut(*words: str) -> str:
    done = subprocess.run([sys.executable, "-m", "mutmut", *words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout[-4000:] + done.stderr)
    return done.stdout


def _results() -> dict[str, str]:
    lines = _mutmut("results", "--all", "true").splitlines()
    return dict(line.strip().split(": ") for line in lines if ": " in line)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.mutation", description=__doc__)
    parser.add_argument("--size", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    _mutmut("run", _ANY_MUTANT)  # mutmut lists the mutants only after a run.
    names = sorted(_results())
    sample = random.Random(arguments.seed).sample(names, min(arguments.size, len(names)))
    _mutmut("run", *sample)
    results = _results()
    survivors = sorted(name for name in sample if results[name] not in ("killed", "timeout"))
    for name in survivors:
        changed = [line for line in get_diff_for_mutant(name).splitlines()[2:] if line[0] in "+-"]
        print(f"{name}: {results[name]}", *changed, sep="\n")
    killed = len(sample) - len(survivors)
    print(f"{killed} of {len(sample)} killed, in a sample of {len(names)} mutants")
    return killed < _LEAST_KILLED * len(sample)


if __name__ == "__main__":
    sys.exit(main())
