"""The `jobcore` subcommands that work on a real cluster."""
