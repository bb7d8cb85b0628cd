"""neat-python's config files: how they are read, and what they come to in labkit."""
