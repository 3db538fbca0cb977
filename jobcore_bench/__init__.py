"""Measuring a controller: jobcore's, or your own beside it. The names listed here are public.

They are imported on first use, because every `jobcore` command loads this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jobcore_bench.judge import BadRun
    from jobcore_bench.report import BenchReport
    from jobcore_bench.running import bench
    from jobcore_bench.workload_run import run_workload
    from jobcore_bench.workloads import Workload

__all__ = ["BadRun", "BenchReport", "Workload", "bench", "run_workload"]

_HOMES = {
    "BadRun": "judge",
    "BenchReport": "report",
    "Workload": "workloads",
    "bench": "running",
    "run_workload": "workload_run",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
