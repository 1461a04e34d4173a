"""Chat Completions replies."""
