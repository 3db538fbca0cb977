"""Saving the output of each container run to a file, while the node still has it."""
