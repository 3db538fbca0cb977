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
_MORE_IS_BETTER = ("reconciles_per_second", "pods_per_second")
_LESS_IS_BETTER = ("sync_p50_ms", "sync_p99_ms", "writes_per_pod", "cpu_ms_per_pod")


@frozen
class BenchReport:
    """What `bench` measured. `str()` gives a table of medians, with the range of the runs.

    `runs` has the figures of each run of `controller`, and `jobcore_runs` those of jobcore's own
    if another was measured beside it. `setup` says what was run, and where.
    """

    setup: Json
    controller: str
    runs: Sequence[dict[str, float]]
    jobcore_runs: Sequence[dict[str, float]] = ()

    @property
    def medians(self) -> dict[str, float]:
        """Each figure's median over the runs, by its name in the JSON."""
        return _medians(self.runs)

    def to_json(self) -> Json:
        """What `jobcore bench -o json` prints. `spread` has each figure's least and greatest."""
        beside = {"jobcore": _summary(self.jobcore_runs)} if self.jobcore_runs else {}
        about = {"controller": self.controller, "runs": len(self.runs)}
        return self.setup | about | _summary(self.runs) | beside

    def regressions(self, saved: Json, threshold: float = 0.2) -> list[str]:
        """A line for each figure that is worse than in `saved`, an earlier `to_json()`.

        It counts if even the best run is worse by more than the fraction `threshold`. Raises
        ValueError if `saved` is no result, or one of another setup.
        """
        check_saved(saved, self.setup)
        lines = []
        for name in (name for name in (*_MORE_IS_BETTER, *_LESS_IS_BETTER) if saved.get(name)):
            sign = -1 if name in _MORE_IS_BETTER else 1
            if min(sign * (run[name] / saved[name] - 1) for run in self.runs) > threshold:
                now = self.medians[name]
                change = f"{now / saved[name] - 1:+.0%}"
                lines.append(f"{name} went from {_round(saved[name])} to {_round(now)} ({change})")
        return lines

    def __str__(self) -> str:
        columns = [("jobcore", self.jobcore_runs), (self.controller, self.runs)]
        columns = [(title, runs) for title, runs in columns if runs]
        rows = [["", *(title for title, _ in columns)]]
        for name in self.medians:
            rows.append([_TITLES[name], *(_cell(runs, name) for _, runs in columns)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        place = "the fake" if self.setup["cluster"] == "fake" else self.setup["cluster"]
        count = (
            f"median of {len(self.runs)} runs (least to greatest)" if self.runs[1:] else "one run"
        )
        return "\n".join([f"{self.setup['workload']} on {place}: {count}", "", *lines])


def check_saved(saved: Json, setup: Json) -> None:
    """Raises ValueError unless it has figures to compare with, from the same setup."""
    names = (*_MORE_IS_BETTER, *_LESS_IS_BETTER)
    figures = [saved[name] for name in names if name in saved] if isinstance(saved, dict) else []
    if not figures or not all(
        type(each) in (int, float) and 0 <= each < math.inf for each in figures
    ):
        raise ValueError("it is not a result of `jobcore bench`")
    for key, value in setup.items():
        if saved.get(key, value) != value:
            raise ValueError(f"its {key} is {saved[key]!r:.80}, and this run's is {value!r}")


def percentile(values: Sequence[float], percent: int) -> float:
    """By nearest rank."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def _medians(runs: Sequence[Figures]) -> Figures:
    return {name: median(run[name] for run in runs) for name in runs[0]}


def _spread(runs: Sequence[Figures], name: str) -> list[float]:
    return [min(run[name] for run in runs), max(run[name] for run in runs)]


def _summary(runs: Sequence[Figures]) -> Json:
    return _medians(runs) | {"spread": {name: _spread(runs, name) for name in runs[0]}}


def _cell(runs: Sequence[Figures], name: str) -> str:
    middle, (least, most) = _round(_medians(runs)[name]), map(_round, _spread(runs, name))
    return middle if least == most else f"{middle} ({least} to {most})"


def _round(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"
