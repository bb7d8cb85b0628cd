"""Other people's searches: recording them, importing them, and reading them as traces."""
