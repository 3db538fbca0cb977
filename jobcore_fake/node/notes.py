"""How the nodes speak to the test's author, through the cluster's timeline."""

from collections.abc import Callable

from attrs import frozen


@frozen
class Notes:
    note: Callable[[str], object]
    caveat: Callable[[str], object]
    assume: Callable[[str], object] | None
    """Told of each thing that is taken to exist. None unless the cluster has `assume_exists`."""
