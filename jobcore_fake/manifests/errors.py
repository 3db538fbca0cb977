"""The error for input that is refused."""


class ManifestError(ValueError):
    """A manifest cannot be used. The message says where and why."""
