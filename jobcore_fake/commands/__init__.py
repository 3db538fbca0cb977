"""The subcommands that run on the fake cluster."""
