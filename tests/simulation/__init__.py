"""The real Controller under seeded faults, judged by the store's own history."""
