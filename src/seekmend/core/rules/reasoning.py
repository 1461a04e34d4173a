"""The pass-back rule."""

from collections import Counter

from seekmend.core.findings import Code
from seekmend.core.reasoning.thread import PastTurn, Thread
from seekmend.core.request.view import Request
from seekmend.core.wire import digest

MISSING = Code(
    "REASONING_CONTENT_MISSING",
    "error",
    "client",
    "An assistant turn since the last user message has lost its reasoning.",
    "While thinking is on, DeepSeek wants each step of the running tool loop back with its "
    "reasoning, and many clients drop the field. The proxy restores the true text. If it never "
    "saw that turn, it forwards the request, since DeepSeek may know its own call ids. If that is "
    "refused, it retries once with empty reasoning, and keeps sending that. No text is made up, "
    "and thinking stays on.",
    "Send each assistant turn back whole, or point the client at `seekmend proxy`.",
    (
        r"in the thinking mode must be passed back",
        r"reasoning_content is missing in assistant",
        r"Missing .?reasoning_content",
    ),
    kit_code="DSK_REASONING_002",
)
RESTORED = Code(
    "REASONING_RESTORED",
    "warning",
    "client",
    "The client dropped reasoning.",
    "The true text is put back on every earlier turn, so the model keeps its train of thought "
    "and the prefix cache holds. A turn is recognised by long random call ids, or else by its "
    "whole history, and only under the same key and upstream. If two replies fit, neither is used.",
    "Nothing while the proxy is in use. To do without it, send each assistant turn back whole.",
    kit_code="DSK_REASONING_003",
)
FILLER = Code(
    "REASONING_FILLER",
    "warning",
    "relay",
    "Several turns carry the very same reasoning.",
    "Some gateways and adapters put filler text where the reasoning is unknown. The model reads "
    "it as its own thought, imitates it, and returns more empty replies.",
    "Switch that workaround off, and let the proxy restore the true text.",
)

_BLANK = (None, digest(""), digest(" "))
_FILLER_REPEATS = 3


def thought_nothing(call_id: str | None) -> bool:
    """DeepSeek marks the ids of a step in which the model had no reasoning."""
    return call_id is not None and (call_id[8:11] == "ET_" or call_id[6:8] == "ET")


def open_turns(request: Request, thread: Thread) -> list[PastTurn]:
    """The turns whose reasoning the host checks."""
    return [
        turn
        for turn in thread.turns[thread.closed :]
        if turn.calls
        or (turn.spoken and (request.tools.declared or request.tools.has_server_tools))
    ]


def lacking(request: Request, thread: Thread) -> list[PastTurn]:
    """The turns that the client sent without reasoning that the host wants."""
    return [
        turn
        for turn in (open_turns(request, thread) if request.thinking else ())
        if turn.reasoning is None and not any(thought_nothing(call.id) for call in turn.calls)
    ]


def check_filler(request: Request, thread: Thread) -> None:
    recent = [turn for turn in thread.turns[-2 * _FILLER_REPEATS :] if turn.reasoning not in _BLANK]
    if len(recent) >= _FILLER_REPEATS:
        ((filler, count),) = Counter(turn.reasoning for turn in recent).most_common(1)
        if count >= _FILLER_REPEATS:
            last = next(turn for turn in reversed(recent) if turn.reasoning == filler)
            request.report(FILLER, request.where(request.entries[last.start]))
