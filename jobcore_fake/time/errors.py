"""How the fake gives up."""


class StuckError(Exception):
    """A wait can never end, or has gone past the cluster's patience. The message says why."""


class SpinError(StuckError, RuntimeError):
    """Some task keeps running without ever waiting, so virtual time cannot move."""
