"""The failures that are known to have changed nothing, because no request left this process."""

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
