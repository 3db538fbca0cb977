"""A reflector lists and watches into a cache. An informer indexes that cache and calls handlers."""

from jobcore.runtime.informer.informer import Indexer, Informer
from jobcore.runtime.informer.shared import SharedInformer, SharedInformerFactory, present

__all__ = ["Indexer", "Informer", "SharedInformer", "SharedInformerFactory", "present"]
