"""Draw the manual's chart from the results that `python -m benchmarks` has saved."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

from .__main__ import RESULTS, ROWS

BARS = {"no controller": "#b0b0b0", "jobcore": "#0072b2", "built-in, tuned": "#e69f00"}
CAPTION = "Time until every Job is Complete: median and range. Each panel has its own scale."


def draw(results: dict[str, dict], image: Path) -> None:
    chart = Figure(figsize=(8.5, 3.4), layout="constrained")
    grid = list(chart.subplots(2, 3, sharey=True).flat)
    for axes, (row, result) in zip(grid, results.items(), strict=True):
        contenders, longest = (result.get("floor"), result["jobcore"], result), 0
        for place, (figures, color) in enumerate(zip(contenders, BARS.values(), strict=True)):
            if figures:
                seconds, (least, most) = figures["seconds"], figures["spread"]["seconds"]
                axes.barh(place, seconds, color=color)
                axes.plot([least, most], [place, place], color="black", linewidth=1)
                axes.text(most, place, f" {seconds:.3g} s", va="center")
                longest = max(longest, most)
        axes.set(title=row, xticks=[], xlim=(0, 1.4 * longest))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    grid[0].set_yticks(range(len(BARS)), list(BARS))
    grid[0].invert_yaxis()
    chart.supxlabel(CAPTION, size=9)
    chart.savefig(image, dpi=130)


if __name__ == "__main__":
    try:
        saved = {row: json.loads((RESULTS / f"{row}.json").read_text()) for row in ROWS}
    except FileNotFoundError as error:
        sys.exit(f"there is no {error.filename}: run `make bench` first")
    draw(saved, Path("docs/cluster.png"))
