"""Seeded faults to aim at any controller that talks to a Backend."""

from jobcore_fake.faults.chaos import Chaos
from jobcore_fake.faults.process import Process
from jobcore_fake.faults.values import Faults, Injection

__all__ = ["Chaos", "Faults", "Injection", "Process"]
