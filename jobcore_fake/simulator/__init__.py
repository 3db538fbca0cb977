"""What `jobcore simulate` does: admit each Job of a manifest, then run it in its own cluster."""

from jobcore_fake.simulator.admission import AdmittedJob, admit
from jobcore_fake.simulator.running import Result, Simulation

__all__ = ["AdmittedJob", "Result", "Simulation", "admit"]
