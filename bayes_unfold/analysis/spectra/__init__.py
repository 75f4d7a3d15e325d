"""Analyses that have true energies, and so give spectra."""
