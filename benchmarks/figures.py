"""Collecting measurements, and showing their medians as a table and as JSON."""

import json
import os
import platform
from collections import defaultdict
from pathlib import Path
from statistics import median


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
            rows.append([case, *(rounded(median(cell)) if cell else "" for cell in cells)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)

    def write_json(self, suite: str, path: Path) -> None:
        machine = {
            "cpus": os.cpu_count(),
            "platform": platform.platform(),
            "python": platform.python_version(),
        }
        figures = [
            {"suite": suite, "case": case, "unit": unit, "median": median(values), "runs": values}
            for (name, case, unit), values in self._samples.items()
            if name == suite
        ]
        path.write_text(json.dumps({"machine": machine, "figures": figures}, indent=2) + "\n")


def rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"
