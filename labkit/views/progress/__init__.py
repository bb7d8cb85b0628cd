"""The views of progress rewards."""
