"""NEAT's view."""
