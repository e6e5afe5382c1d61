"""Particles, events, jets, random streams, errors and the plugin registry."""
