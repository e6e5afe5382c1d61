"""Detector effects, backgrounds, and generated samples."""
