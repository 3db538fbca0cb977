"""The log of errors that no retry is likely to cure, as client-go's HandleError keeps it."""

import logging

from jobcore.clock import Clock

logger = logging.getLogger(__name__)


def log_error(clock: Clock, error: Exception, message: str, *arguments: object) -> None:
    """The record's `clock` is the Backend's, which tells a handler whose error this is."""
    logger.error(message, *arguments, exc_info=error, extra={"clock": clock}, stacklevel=2)
