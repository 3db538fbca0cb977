"""jobcore's Backend for a real cluster. The names listed here are the public API."""

from typing import TYPE_CHECKING, Any

from jobcore_k8s.errors import ConfigError

if TYPE_CHECKING:
    from jobcore_k8s.backend import KubernetesBackend
    from jobcore_k8s.commands.operator import main

__all__ = ["ConfigError", "KubernetesBackend", "main"]


def __getattr__(name: str) -> Any:
    # Every `jobcore` command imports this package, also where the k8s extra is not installed.
    if name == "KubernetesBackend":
        from jobcore_k8s.backend import KubernetesBackend

        return KubernetesBackend
    if name == "main":
        from jobcore_k8s.commands.operator import main

        return main
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
