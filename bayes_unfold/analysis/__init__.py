"""Whole analyses, described by one TOML file."""
