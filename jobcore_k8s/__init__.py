"""The backend and the commands for a real cluster."""
