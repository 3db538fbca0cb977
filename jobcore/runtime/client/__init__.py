"""The client that a reconcile function is given, and what it remembers from call to call."""

from jobcore.runtime.client.client import Client
from jobcore.runtime.client.reader import CacheReader, ClientConfig
from jobcore.runtime.client.state import HOT_LOOP_RUNS, ReconcileState
from jobcore.runtime.client.writer import Writer

__all__ = ["HOT_LOOP_RUNS", "CacheReader", "Client", "ClientConfig", "ReconcileState", "Writer"]
