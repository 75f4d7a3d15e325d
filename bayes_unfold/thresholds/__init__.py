"""Limits on a rare class's flux above thresholds of energy, from energy bins and data sets combined."""
