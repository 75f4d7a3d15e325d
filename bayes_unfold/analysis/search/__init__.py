"""A search for a rare class: its cuts, its limits above each threshold, and the significance after all trials."""
