"""Counts and times, as every message and report writes them."""

from datetime import UTC, datetime


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def timestamp() -> str:
    """Now, in the form of deepseek-compat-kit's reports."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
