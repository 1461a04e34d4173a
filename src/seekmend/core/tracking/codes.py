"""Why a prompt was not served from the prefix cache."""

from seekmend.core.findings import Code

_PREFIX = (
    "The cache serves a prompt only up to the first place where it differs from an earlier one."
)

SYSTEM = Code(
    "CACHE_SYSTEM_CHANGED",
    "warning",
    "client",
    "The system prompt changed within the conversation.",
    f"{_PREFIX} The system prompt comes first, so a change to it loses the tools and the whole "
    "history too.",
    "Keep the system prompt fixed, and put what changes in the newest user message.",
)
HISTORY = Code(
    "CACHE_HISTORY_REWRITTEN",
    "warning",
    "client",
    "An earlier message changed.",
    f"{_PREFIX} Everything after an edited message is billed as a miss.",
    "Send earlier messages again exactly as they were, and only append.",
)

CODES = (SYSTEM, HISTORY)
