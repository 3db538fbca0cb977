"""A benchmark's figures: as JSON, as a table, and against a saved result."""

import math
from collections.abc import Sequence
from statistics import median
from typing import TypeAlias

from attrs import frozen

from jobcore import Json

Figures: TypeAlias = dict[str, float]

_TITLES = {
    "seconds": "Until the last Job ended, s",
    "reconciles_per_second": "Reconciles a second",
    "pods_per_second": "Pods a second",
    "jobs_per_second": "Jobs a second",
    "sync_p50_ms": "A reconcile, median, ms",
    "sync_p99_ms": "A reconcile, 99th percentile, ms",
    "queue_delay_p50_ms": "Queue delay, median, ms",
    "queue_delay_p99_ms": "Queue delay, 99th percentile, ms",
    "writes_per_pod": "Writes per pod",
    "cpu_ms_per_pod": "Controller's CPU per pod, ms",
    "fake_cpu_ms_per_pod": "Fake's CPU per pod, ms",
    "peak_memory_mib": "Peak memory of the process, MiB",
}
# Figures of single reconciles are not compared. Fewer a second, and longer ones, are what come of
# dropping idle reconciles or of doing more in each.
_COMPARED = ("pods_per_second", "writes_per_pod", "cpu_ms_per_pod")
_PLACES = {"fake": "the fake", "real": "a real control plane"}


@frozen
class BenchReport:
    """What `bench` measured. `str()` gives a table of medians, with the range of the runs.

    `runs` has the figures of each run of `controller`, and `jobcore_runs` those of jobcore's own
    if another was measured beside it. `floor_runs` has those of the bare API server, beside a
    command. `setup` says what was run, and where. A run lacks the figures that cannot be seen.
    """

    setup: Json
    controller: str
    runs: Sequence[dict[str, float]]
    jobcore_runs: Sequence[dict[str, float]] = ()
    floor_runs: Sequence[dict[str, float]] = ()

    @property
    def medians(self) -> dict[str, float]:
        """Each figure's median over the runs, by its name in the JSON."""
        return _medians(self.runs)

    def to_json(self) -> Json:
        """What `jobcore bench -o json` prints. `spread` has each figure's least and greatest."""
        unseen = dict.fromkeys(_TITLES if self.setup.get("cluster") == "real" else ())
        beside = {title: _summary(runs, unseen) for title, runs in self._beside()}
        about = {"controller": self.controller, "runs": len(self.runs)}
        return self.setup | about | _summary(self.runs, unseen) | beside

    def regressions(self, saved: Json, threshold: float = 0.2) -> list[str]:
        """A line for each figure that is worse than in `saved`, an earlier `to_json()`.

        It counts if even the best run is worse by more than the fraction `threshold`, in
        throughput, writes or CPU. Raises ValueError if `saved` is no result, or one of another
        setup.
        """
        check_saved(saved, self.setup)
        lines = []
        for name in _comparable(saved):
            if min(_worse_by(name, run, saved) for run in self.runs) > threshold:
                now = self.medians[name]
                change = f"{now / saved[name] - 1:+.0%}"
                lines.append(f"{name} went from {_round(saved[name])} to {_round(now)} ({change})")
        return lines

    def __str__(self) -> str:
        columns = [*self._beside(), (self.controller, self.runs)]
        rows = [["", *(title for title, _ in columns)]]
        for name in self.medians:
            rows.append([_TITLES[name], *(_cell(runs, name) for _, runs in columns)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        place = _PLACES.get(self.setup["cluster"], self.setup["cluster"])
        count = (
            f"median of {len(self.runs)} runs (least to greatest)" if self.runs[1:] else "one run"
        )
        return "\n".join([f"{self.setup['workload']} on {place}: {count}", "", *lines])

    def _beside(self) -> list[tuple[str, Sequence[Figures]]]:
        others = ("floor", self.floor_runs), ("jobcore", self.jobcore_runs)
        return [(title, runs) for title, runs in others if runs]


def check_saved(saved: Json, setup: Json) -> None:
    """Raises ValueError unless it has figures to compare with, from the same setup."""
    known = saved if type(saved) is dict else {}
    figures = {key: known[key] for key in _TITLES if known.get(key) is not None}
    if figures.keys().isdisjoint(_COMPARED) or not all(
        type(each) in (int, float) and 0 <= each < 1e100 for each in figures.values()
    ):
        raise ValueError("it is not a result of `jobcore bench`")
    for key, value in setup.items():
        if key == "objects_sha256" and saved.get(key, value) != value:
            raise ValueError(f"the objects in {setup['workload']} have changed since it was saved")
        if saved.get(key, value) != value:
            raise ValueError(f"its {key} is {saved[key]!r:.80}, and this run's is {value!r}")


def measured_a_command(saved: Json) -> bool:
    return saved.get("reconciles_per_second", 0) is None


def _comparable(saved: Json) -> list[str]:
    left_out = "pods_per_second" if throughput_is_luck(saved) else None
    return [name for name in _COMPARED if saved.get(name) and name != left_out]


def throughput_is_luck(saved: Json) -> bool:
    # A success resets the retry delay, so a slow controller that sees both results at once skips
    # a delay that a fast controller must wait out.
    is_luck = bool(saved.get("failure_rate"))
    # In a result with no digest, the Jobs shared one series of random pod durations.
    if "objects_sha256" not in saved and len(set(saved.get("pod_seconds", ()))) > 1:
        is_luck |= (saved.get("jobs_per_second") or 0) * (saved.get("seconds") or 0) > 1.5
    return is_luck


def _worse_by(name: str, run: Figures, saved: Json) -> float:
    """A Job that ends early may need fewer pods. Then the run must be worse as a whole, too."""
    pods, pods_before = (
        (each.get("pods_per_second") or 0) * (each.get("seconds") or 0) for each in (run, saved)
    )
    share: float = pods / pods_before if 0 < pods < pods_before else 1
    ratio: float = run[name] / saved[name]
    return 1 - ratio / share if name == "pods_per_second" else ratio * share - 1


def percentile(values: Sequence[float], percent: int) -> float:
    """By nearest rank."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def _medians(runs: Sequence[Figures]) -> Figures:
    return {name: median(run[name] for run in runs) for name in runs[0]}


def _spread(runs: Sequence[Figures], name: str) -> list[float]:
    return [min(run[name] for run in runs), max(run[name] for run in runs)]


def _summary(runs: Sequence[Figures], unseen: Json) -> Json:
    spread = {name: _spread(runs, name) for name in runs[0]}
    return unseen | _medians(runs) | {"spread": unseen | spread}


def _cell(runs: Sequence[Figures], name: str) -> str:
    if name not in runs[0]:
        return ""
    middle, (least, most) = _round(_medians(runs)[name]), map(_round, _spread(runs, name))
    return middle if least == most else f"{middle} ({least} to {most})"


def _round(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"
