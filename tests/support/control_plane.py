"""The control plane that the tests share with the benchmarks."""

from tools.control_plane import LATEST, OLDEST, TOOLS, ControlPlane, MissingBinaries, free_ports

__all__ = ["LATEST", "OLDEST", "ControlPlane", "MissingBinaries", "free_ports"]


def assets_of(version):
    return TOOLS / f"kubernetes-{version}" / "bin"
