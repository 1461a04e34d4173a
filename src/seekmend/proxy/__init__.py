"""The HTTP server. It guards the door and moves bytes; `core.exchange` decides about them."""
