"""Maude modules as transition systems."""

HOW_TO_GET_MAUDE = (
    "pip install maude works on Linux x86-64, Windows, and macOS 15 or later. Elsewhere it has no "
    "wheel, and only models in Python can be checked."
)
