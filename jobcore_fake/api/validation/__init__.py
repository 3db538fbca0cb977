"""The API server's checks that the controller does not need: those on pods, above all."""
