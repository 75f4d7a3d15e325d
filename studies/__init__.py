"""Long checks of the statistics, each run as `python -m studies.NAME`. docs/coverage.md has the results."""
