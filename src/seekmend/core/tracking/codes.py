"""Why a prompt was not served from the prefix cache."""

from seekmend.core.findings import Code

_ORDER = "The prompt is the effort line, the system text, the tools, then the history."
_PREFIX = "The cache serves a prompt only up to its first difference from an earlier one."

MODEL = Code(
    "CACHE_MODEL_CHANGED",
    "warning",
    "client",
    "The conversation moved to another model.",
    "Each model has a cache of its own, so the whole history is read again at the full price.",
    "Stay with one model in a conversation, or switch while the history is short.",
)
USER = Code(
    "CACHE_USER_CHANGED",
    "warning",
    "client",
    "The user id changed.",
    "DeepSeek keeps a separate cache for each user id, even for the very same prompt.",
    "Send the same user id on every turn, or none.",
)
THINKING = Code(
    "CACHE_THINKING_CHANGED",
    "warning",
    "client",
    "Thinking was switched.",
    f"{_ORDER} The effort line and past reasoning are there only while thinking is on, so a "
    "switch loses nearly everything.",
    "Keep thinking on, or off, for the whole conversation.",
)
EFFORT = Code(
    "CACHE_EFFORT_CHANGED",
    "warning",
    "client",
    "The reasoning effort changed.",
    f"{_ORDER} Another effort therefore loses everything. Words for the same level, such as "
    "medium and high, give the same prompt.",
    "Keep one effort for the whole conversation.",
)
TOOL_CHOICE = Code(
    "CACHE_TOOL_CHOICE_CHANGED",
    "warning",
    "client",
    "`tool_choice` changed which tools are in the prompt.",
    "`none` takes all tools out of the prompt, and naming one takes out the others. A forced call "
    "also goes without thinking. Each changes the prompt near its start.",
    "Leave `tool_choice` at auto, and ask for the call or the final answer in a user message.",
)
FORMAT = Code(
    "CACHE_FORMAT_CHANGED",
    "warning",
    "client",
    "The output format changed.",
    "The format stands in the prompt between the tools and the history, so the history is lost.",
    "Keep one format for the whole conversation, or ask for it in the newest user message.",
)
VOLATILE = Code(
    "CACHE_VOLATILE_TEXT",
    "warning",
    "client",
    "Only numbers, dates or ids changed here: likely a clock, a counter or a random id.",
    f"{_PREFIX} A value that is filled in anew on each turn loses all that follows it, every time.",
    "Fill the value in once a conversation, or move it to the newest user message.",
)
SYSTEM = Code(
    "CACHE_SYSTEM_CHANGED",
    "warning",
    "client",
    "The system prompt changed.",
    f"{_ORDER} A change to the system text loses the tools and the whole history. A file tree, a "
    "to-do list or a mode is the usual cause. V4 Pro moves every Chat and Responses system message "
    "to the top, so there a new one has the same effect.",
    "Keep the system prompt fixed, and put what changes in the newest user message.",
)
TOOLS_REORDERED = Code(
    "CACHE_TOOLS_REORDERED",
    "warning",
    "client",
    "The same tools came in another order.",
    "Tools stand in the prompt as they are sent, down to the order of a schema's keys. A set, a "
    "map or a race between tool servers is the usual cause.",
    "Sort the tools, and write their schemas in a fixed order.",
)
TOOLS = Code(
    "CACHE_TOOLS_CHANGED",
    "warning",
    "client",
    "A tool's description or schema changed.",
    f"{_ORDER} Adding, removing or editing a tool loses the whole history.",
    "Declare every tool from the first turn on, and keep the list fixed.",
)
REASONING = Code(
    "CACHE_REASONING_DROPPED",
    "warning",
    "client",
    "An earlier turn lost its reasoning.",
    "With tools, the reasoning of every turn is in the prompt. A placeholder avoids the 400, but "
    "only the true text keeps the cache. The proxy restores it for the replies that it saw.",
    "Send each assistant turn back whole, or run the conversation through the proxy from turn one.",
)
COMPACTED = Code(
    "CACHE_HISTORY_COMPACTED",
    "warning",
    "client",
    "Earlier turns were removed or replaced by a summary.",
    f"{_PREFIX} One large compaction pays for itself. A window that slides, or results that are "
    "cleared one by one, lose the cache on every turn.",
    "Compact seldom and in large steps.",
)
REWRITTEN = Code(
    "CACHE_HISTORY_REWRITTEN",
    "warning",
    "client",
    "An earlier message was edited.",
    f"{_PREFIX} A reminder that is attached to the newest message and taken off a turn later is "
    "the usual cause.",
    "Send earlier messages again exactly as they were, and only append.",
)
EXPIRED = Code(
    "CACHE_EXPIRED",
    "info",
    "host",
    "After a pause of hours, the cache had probably expired.",
    "DeepSeek keeps a prefix for hours or days, with no promise.",
    "Nothing. The next turn is cached again.",
)
MISSED = Code(
    "CACHE_MISSED",
    "info",
    "host",
    "The prompt extends the one before it, yet the host did not serve that from its cache.",
    "The cache is best effort and takes some seconds to be written. A relay may also send each "
    "request to another server.",
    "Nothing in the client. If it keeps happening on a relay, pin one provider.",
)
UNAVAILABLE = Code(
    "CACHE_UNAVAILABLE",
    "info",
    "relay",
    "This host has served nothing from a cache, though the prompts extend each other.",
    "Some relays and servers have no prefix cache, or change the prompt on its way.",
    "Nothing in the client. Ask the host, or compare with DeepSeek's own endpoint.",
)

CODES = (
    MODEL,
    USER,
    THINKING,
    EFFORT,
    TOOL_CHOICE,
    FORMAT,
    VOLATILE,
    SYSTEM,
    TOOLS_REORDERED,
    TOOLS,
    REASONING,
    COMPACTED,
    REWRITTEN,
    EXPIRED,
    MISSED,
    UNAVAILABLE,
)
