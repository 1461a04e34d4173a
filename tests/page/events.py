"""Events for the tests of the ledger, the metrics and the page."""

from datetime import UTC, datetime

from msgspec.structs import replace

from seekmend.core.findings import Finding
from seekmend.core.streams.reply import Usage
from seekmend.core.tracking.event import Event

#: A Monday, in a peak hour.
PEAK = datetime(2026, 11, 2, 2, 30, tzinfo=UTC).timestamp()
HOSTILE = "</script><img src=x onerror=\"document.title='pwned'\"><!--<script>$saved`"
BREAK = Finding(
    "CACHE_SYSTEM_CHANGED", "warning", "client", "messages[0]", "A clock moved.", "Keep it fixed."
)
RENAMED = Finding(
    "TOOL_NAME_INVALID",
    "error",
    "client",
    "tools[0].function.name",
    "The name is refused.",
    "Use `a-z`.",
    subject=HOSTILE,
    mend="renamed it",
)


def event(*findings, **fields):
    plain = Event(PEAK, "c0ffee00", 1, "/v1/chat/completions", "chat", "deepseek-flash", True, 200)
    usual = {"usage": Usage(1000, 800, 50), "seconds": 2.0, "first_token": 0.4}
    return replace(
        plain, **usual | {"findings": list(findings), "happened": list(findings)} | fields
    )


def session():
    """Two conversations: one with a break, a mend and a failure, and a later, quiet one."""
    pro = {"model": "deepseek-v4-pro"}
    return [
        event(RENAMED, usage=Usage(100_000, 0, 1000), **pro),
        event(turn=2, usage=Usage(200_000, 100_000, 1000), **pro),
        event(BREAK, turn=3, usage=Usage(300_000, 0, 1000), lost=200_000, **pro),
        event(turn=4, status=429, usage=None, first_token=None, **pro),
        event(conversation="0badf00d", dialect="messages", model=HOSTILE),
    ]
