"""Judging a classifier: metrics, costs and the choice of a cut."""
