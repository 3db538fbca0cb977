"""The log of errors that no retry is likely to cure, as client-go's HandleError keeps it."""

import logging

from jobcore.backend import Backend

logger = logging.getLogger(__name__)


def log_error(backend: Backend, error: Exception, message: str, *arguments: object) -> None:
    """The record's `backend` tells a handler which cluster the error is about."""
    logger.error(message, *arguments, exc_info=error, extra={"backend": backend}, stacklevel=2)
