"""Continuing an assistant message with `prefix: true`."""

from seekmend.core.dialects.base import nested
from seekmend.core.findings import Code
from seekmend.core.request.view import Request

OFF_BETA = Code(
    "PREFIX_NEEDS_BETA",
    "error",
    "client",
    "`prefix: true` works only on /beta.",
    "The request is sent to /beta with its body unchanged.",
    "Use https://api.deepseek.com/beta as the base URL.",
    (r"prefix is only available when using beta",),
    official_only=True,
)
MISUSED = Code(
    "PREFIX_INVALID",
    "error",
    "client",
    "`prefix: true` cannot go with tools or JSON mode.",
    "DeepSeek continues only the last message, and only in a plain conversation. A mark left on "
    "an earlier message says nothing any more and is removed. Otherwise one of the two has to "
    "go, and the choice is the client's.",
    "Drop the prefix, or the tools and the output format.",
    (r"should not be used with prefix", r"prefix set true with message which is not final"),
    official_only=True,
)


def check_prefix(request: Request) -> None:
    entries = request.entries
    if request.dialect.name != "chat" or not any(entry.prefix for entry in request.notable):
        return
    for position in [at for at, entry in enumerate(entries) if entry.prefix]:
        entry = entries[position]
        path = f"{request.where(entry)}.prefix"
        json_mode = nested(request.fields, ("response_format", "type")) not in (None, "text")
        if position < len(entries) - 1:
            if request.mends(MISUSED, path, "removed it", "Only the last message can continue."):
                item = request.item(entry)
                del item["prefix"]
                entries[position] = request.entry(item, entry.index)
        elif json_mode or request.tools.declared or any(each.calls for each in entries):
            request.report(MISUSED, path)
        elif not request.beta and request.mends(OFF_BETA, path, "sent it to /beta"):
            request.beta = True
