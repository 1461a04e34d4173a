"""Requests that count on the server to remember the conversation."""

from seekmend.core.findings import Code
from seekmend.core.request.entry import Entry
from seekmend.core.request.view import Request

SERVER_STATE = Code(
    "SERVER_STATE_UNAVAILABLE",
    "error",
    "client",
    "The request points at an earlier reply, and DeepSeek keeps none.",
    "DeepSeek ignores `previous_response_id`, `conversation` and `item_reference` without an "
    "error, and the model would answer with its history gone. A reference to reasoning is "
    "resolved from the store. For anything else the proxy refuses the request itself.",
    "Make the client send the full history: set `store: false`, and drop `previous_response_id`.",
    official_only=True,
)


def check_pointers(request: Request) -> bool:
    """Whether the history that the request holds is only its end."""
    if request.dialect.turn_spans_items and SERVER_STATE.name not in request.setting.off:
        for key in ("previous_response_id", "conversation"):
            if request.fields.get(key):
                request.report(SERVER_STATE, key)
                return True
    return False


def check_references(request: Request, unresolved: list[Entry]) -> None:
    if unresolved:
        request.report(SERVER_STATE, request.where(unresolved[0]))
