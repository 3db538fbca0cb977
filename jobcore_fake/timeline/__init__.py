"""What happened in a cluster, and when."""

from jobcore_fake.timeline.timeline import Entry, Timeline

__all__ = ["Entry", "Timeline"]
