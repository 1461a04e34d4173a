"""Tool calls that DeepSeek wrote as DSML text, and their recovery."""

from seekmend.core.dsml.scanner import Channel, Outcome, Scanner, ToolCall

__all__ = ["Channel", "Outcome", "Scanner", "ToolCall"]
