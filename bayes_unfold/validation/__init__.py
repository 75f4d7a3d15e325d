"""Pseudo-experiments: when each error formula can be trusted."""
