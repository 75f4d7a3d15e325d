"""Analyses whose data come in groups that share one response."""
