"""Random hard problems. Each must end in an answer or an UnfoldError, and an answer must keep its invariances."""
