"""Collecting measurements, and showing their medians as a table, JSON and a plot."""

import json
import os
import platform
from collections import defaultdict
from pathlib import Path
from statistics import median

COLOURS = {
    "floor": "#b0b0b0",
    "jobcore": "#0072b2",
    "builtin-tuned": "#e69f00",
    "builtin": "#d55e00",
}


class Figures:
    def __init__(self) -> None:
        self._samples: dict[tuple[str, str, str], list[float]] = defaultdict(list)

    def add(self, suite: str, case: str, measures: dict[str, float]) -> None:
        for unit, value in measures.items():
            self._samples[suite, case, unit].append(value)

    def table(self, suite: str) -> str:
        """In Markdown."""
        mine = {key[1:]: values for key, values in self._samples.items() if key[0] == suite}
        cases, units = (list(dict.fromkeys(column)) for column in zip(*mine, strict=True))
        rows = [[suite, *units]]
        for case in cases:
            cells = (mine.get((case, unit)) for unit in units)
            rows.append([case, *(_round(median(cell)) if cell else "" for cell in cells)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)

    def write_json(self, path: Path) -> None:
        machine = {
            "cpus": os.cpu_count(),
            "platform": platform.platform(),
            "python": platform.python_version(),
        }
        figures = [
            {"suite": suite, "case": case, "unit": unit, "median": median(values), "runs": values}
            for (suite, case, unit), values in self._samples.items()
        ]
        path.write_text(json.dumps({"machine": machine, "figures": figures}, indent=2) + "\n")

    def write_plot(self, path: Path) -> bool:
        """The seconds of each contender on each workload, if a real control plane was measured."""
        panels: dict[str, dict[str, float]] = defaultdict(dict)
        for (suite, case, unit), values in self._samples.items():
            if (suite, unit) == ("cluster", "s"):
                workload, contender = case.split(", ")
                panels[workload][contender] = median(values)
        if not panels:
            return False
        from matplotlib.figure import Figure

        figure = Figure(figsize=(1.2 + 2.2 * len(panels), 2.2), layout="constrained")
        (row,) = figure.subplots(1, len(panels), sharey=True, squeeze=False)
        for axes, (workload, seconds) in zip(row, panels.items(), strict=True):
            bars = axes.barh(list(seconds), seconds.values(), color=[COLOURS[c] for c in seconds])
            axes.bar_label(bars, [f"{_round(value)} s" for value in seconds.values()], padding=3)
            axes.set(title=workload, xticks=[], xlim=(0, 1.4 * max(seconds.values())))
            axes.spines[["top", "right", "bottom"]].set_visible(False)
        row[0].invert_yaxis()
        figure.supxlabel("Time until every Job is Complete. Each panel has its own scale.", size=9)
        figure.savefig(path, dpi=130)
        return True


def _round(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"
