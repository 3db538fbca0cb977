"""The two ways in which an expression can fail to give a value."""


class EvaluationError(Exception):
    """The expression fails on a real server too, as by reading a missing field."""


class CannotEvaluate(Exception):
    """A real server would evaluate the expression. The text says why the fake cannot."""
