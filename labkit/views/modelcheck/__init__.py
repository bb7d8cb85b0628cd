"""The views of model checking."""
