"""The loop around sync_job: informers, a queue, and actions applied to a Backend."""
