"""Messages replies."""
