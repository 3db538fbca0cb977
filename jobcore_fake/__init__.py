"""A Kubernetes cluster in memory."""
