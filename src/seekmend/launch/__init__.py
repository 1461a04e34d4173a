"""A proxy around another program."""
