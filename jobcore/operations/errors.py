"""Why an operation was not done."""


class OperationRefused(Exception):
    """The operation would not do what was meant. The message says why, and what to do instead."""


class JobEnded(OperationRefused):
    """It is too late to cancel the Job: it has ended by itself, or is sure to succeed."""
