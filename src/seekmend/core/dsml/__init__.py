"""Tool calls that DeepSeek wrote as DSML text, and their recovery.

A `Scanner` gives each channel of a reply to a `Lane`. The lane passes prose on, asks `quotation`
whether a `<` is quoted, and holds what `blocks` reads from there. `calls` types and validates a
block. At the finish `enclosure` looks for quotation that only its closer shows, and `verdict`
decides what the held pieces were. docs/dsml.md has the policy.
"""

from seekmend.core.dsml.calls import ToolCall
from seekmend.core.dsml.codes import CODES
from seekmend.core.dsml.quotation import find_markup
from seekmend.core.dsml.scanner import Channel, Outcome, Scanner

__all__ = ["CODES", "Channel", "Outcome", "Scanner", "ToolCall", "find_markup"]
