"""Printing text from a cluster in columns."""

import io
import sys
from collections.abc import Sequence

from jobcore.cli import printable


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """One line for each row, safe to print. An empty cell is a dash."""
    cells = [[printable(cell) or "-" for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def tolerate_any_text() -> None:
    """Have standard output spell out what its encoding lacks, and not fail on it."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
