"""The failures that only a real network or a real kubeconfig has."""

from jobcore.backend import BackendError, TransportError


class ConfigError(BackendError):
    """The kubeconfig, the service account or a credential plugin is unusable."""

    @property
    def may_have_applied(self) -> bool:
        return False


class ConnectError(TransportError):
    """No connection was made."""

    @property
    def may_have_applied(self) -> bool:
        return False


class ErrorPage(TransportError):
    """A refusal that is not a Kubernetes Status. A proxy may have sent it, so it proves nothing."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    @property
    def may_have_applied(self) -> bool:
        # Go's router found no handler. The API server says that until it serves a new CRD.
        return not (self.code == 404 and self.args[1].endswith(": 404 page not found"))

    def __str__(self) -> str:
        return f"a reply that is not a Kubernetes Status, as from a proxy: {self.args[1]}"
