"""Searches for a rare class: estimates, upper limits, intervals and significance."""
