"""The Python side of the DSH plugin, and its row in DSH's settings."""
