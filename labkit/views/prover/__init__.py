"""The views of proof search."""
