"""Checks, errors, display, parallel work and shared numerics. Nothing here knows the statistics above it."""
