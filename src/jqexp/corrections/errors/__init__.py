"""Replicas, variations, unresolved directions and closure tests, the same for every method."""
