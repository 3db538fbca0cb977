"""What lets the scripted node, and a test, work on an API server that is behind a Backend."""

from jobcore_fake.remote.mirror import Mirror
from jobcore_fake.remote.node_link import NodeLink
from jobcore_fake.remote.tasks import Tasks

__all__ = ["Mirror", "NodeLink", "Tasks"]
