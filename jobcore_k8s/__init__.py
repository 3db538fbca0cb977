"""jobcore's Backend for a real cluster. The names listed here are the public API."""

from typing import TYPE_CHECKING, Any

from jobcore_k8s.errors import ConfigError

if TYPE_CHECKING:
    from jobcore_k8s.backend import KubernetesBackend

__all__ = ["ConfigError", "KubernetesBackend"]


def __getattr__(name: str) -> Any:
    # Every `jobcore` command imports this package, also where the k8s extra is not installed.
    if name == "KubernetesBackend":
        from jobcore_k8s.backend import KubernetesBackend

        return KubernetesBackend
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
