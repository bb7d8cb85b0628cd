"""Boards to play on, to watch and to replay."""
