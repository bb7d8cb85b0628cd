"""Runs from config files, and sweeps over settings and seeds. `labkit.sweep` is the way in."""
