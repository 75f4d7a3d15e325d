"""The test set: labelled counts, their uncertainty, and score bins."""
