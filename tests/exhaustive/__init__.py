"""Every interleaving of small Jobs with their world. docs/proof.md describes it."""
