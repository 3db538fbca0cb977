"""Draw the README's chart from the saved results of the cluster suite."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from .figures import rounded

BARS = {
    "floor": ("no controller", "#b0b0b0"),
    "jobcore": ("jobcore", "#0072b2"),
    "builtin-tuned": ("built-in, tuned", "#e69f00"),
    "builtin": ("built-in", "#d55e00"),
}


def draw(results: Path, image: Path) -> None:
    from matplotlib.figure import Figure

    panels: dict[str, dict[str, dict]] = defaultdict(dict)
    for figure in json.loads(results.read_text())["figures"]:
        if figure["unit"] == "s":
            workload, contender = figure["case"].split(", ")
            panels[workload][contender] = figure
    contenders = [each for each in BARS if any(each in panel for panel in panels.values())]
    columns = min(3, len(panels))
    rows = -(-len(panels) // columns)
    chart = Figure(figsize=(1.3 + 2.4 * columns, 0.4 + 1.5 * rows), layout="constrained")
    grid = list(chart.subplots(rows, columns, sharey=True, squeeze=False).flat)
    for axes, (workload, panel) in zip(grid, panels.items(), strict=False):
        for contender, figure in panel.items():
            place, seconds, runs = contenders.index(contender), figure["median"], figure["runs"]
            axes.barh(place, seconds, color=BARS[contender][1])
            axes.plot([min(runs), max(runs)], [place, place], color="black", linewidth=1)
            axes.text(max(runs), place, f" {rounded(seconds)} s", va="center")
        longest = max(max(figure["runs"]) for figure in panel.values())
        axes.set(title=workload, xticks=[], xlim=(0, 1.4 * longest))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    for unused in grid[len(panels) :]:
        unused.set_visible(False)
    grid[0].set_yticks(range(len(contenders)), [BARS[each][0] for each in contenders])
    grid[0].invert_yaxis()
    caption = "Time until every Job is Complete: median and range. Each panel has its own scale."
    chart.supxlabel(caption, size=9)
    chart.savefig(image, dpi=130)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chart", description=__doc__)
    parser.add_argument("results", nargs="?", type=Path, default="benchmarks/results/cluster.json")
    parser.add_argument("--image", type=Path, default="docs/cluster.png")
    arguments = parser.parse_args()
    if not arguments.results.is_file():
        parser.error(f"there is no {arguments.results}: run `make bench BENCH=cluster` first")
    draw(arguments.results, arguments.image)
