"""A Reconciler's handlers turn changes into keys, and its runner calls the function on each key."""

from jobcore.runtime.reconciler.handlers import Owned, Watched, generation_changed, ignore_status
from jobcore.runtime.reconciler.reconciler import Reconciler
from jobcore.runtime.reconciler.runner import Finalizer, NeverRests

__all__ = [
    "Finalizer",
    "NeverRests",
    "Owned",
    "Reconciler",
    "Watched",
    "generation_changed",
    "ignore_status",
]
