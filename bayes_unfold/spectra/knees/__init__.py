"""Broken power laws fitted to the counts, with knees that are free or tied by rigidity."""
