"""Frozen values read from Kubernetes JSON. Nothing here does I/O or reads a clock."""
