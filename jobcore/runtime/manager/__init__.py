"""The Manager and what it runs. `metrics` and `endpoint` need an extra, and load on first use."""

from jobcore.runtime.manager.manager import Manager
from jobcore.runtime.manager.runnable import ControlLoop, ManagerContext, Runnable, RunnableGroup

__all__ = ["ControlLoop", "Manager", "ManagerContext", "Runnable", "RunnableGroup"]
