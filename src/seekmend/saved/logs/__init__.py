"""Reading logs as a stream: ours, deepseek-compat-kit's, and plain requests and responses."""

from seekmend.saved.logs.reading import Log, events

__all__ = ["Log", "events"]
