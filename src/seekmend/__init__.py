"""Makes any agent work on DeepSeek, and says exactly what it changed."""

__version__ = "0.1.0"
