"""Responses replies."""
