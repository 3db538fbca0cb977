"""The API server's defaults and checks for a Job's spec, for specs that no server has seen."""

from jobcore.validation.errors import FieldError

__all__ = ["FieldError"]
