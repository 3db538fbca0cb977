"""The control plane that the tests share with the benchmarks."""

from tools.control_plane import LATEST, OLDEST, ControlPlane, MissingBinaries, free_ports

__all__ = ["LATEST", "OLDEST", "ControlPlane", "MissingBinaries", "free_ports"]
