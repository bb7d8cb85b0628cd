"""What builds the site from the manual, the notebooks and the docstrings: `make docs`."""
