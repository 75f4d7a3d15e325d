"""Two ways to draw from one posterior, and the rule that says when there are enough draws."""
