"""A `tool_choice` in another API's form, or one that cannot go with thinking."""

from typing import Any

from seekmend.core.dialects import DIALECTS
from seekmend.core.dialects.base import Choice, nested
from seekmend.core.findings import Code
from seekmend.core.request.view import Request

INVALID = Code(
    "TOOL_CHOICE_INVALID",
    "error",
    "client",
    "DeepSeek cannot follow this `tool_choice`.",
    "A choice in another API's spelling is rewritten in this one's. A choice that names no "
    "declared tool is forwarded.",
    "Use auto, none, required or a declared tool, in this API's form.",
    (r"expected one of `none`, `auto`, `required`", r"no function named '.*' was specified"),
    official_only=True,
)
FORCED = Code(
    "TOOL_CHOICE_FORCED",
    "error",
    "client",
    "A forced `tool_choice` cannot go with thinking, which is on by default.",
    "Frameworks force a call to get structured output. `auto` would let the model answer in "
    "prose, so the forced call wins, and thinking is switched off for this request alone.",
    "Use `auto` to keep thinking, or switch thinking off yourself.",
    (r"does not support this tool_choice",),
    official_only=True,
)


def check_choice_form(request: Request) -> None:
    value = request.fields.get("tool_choice")
    if value is None:
        return
    choice = request.dialect.choice(value)
    if choice is None:
        choice = _meant(value)
        if choice is None:
            request.report(INVALID, "tool_choice")
        elif request.mends(INVALID, "tool_choice", "rewrote it in this API's form"):
            request.set(["tool_choice"], request.dialect.tool_choice(choice))
    request.choice = choice or Choice()


def _meant(value: Any) -> Choice | None:
    word = nested(value, ("type",)) or value
    readings = (value, word, {"type": word})
    found = (dialect.choice(each) for each in readings for dialect in DIALECTS.values())
    return next((choice for choice in found if choice), None)


def check_forced_choice(request: Request) -> None:
    choice, tools = request.choice, request.tools
    if choice.mode not in ("required", "named") or not tools.declared:
        return
    if choice.mode == "named" and choice.name not in tools.declared:
        if not tools.has_server_tools:
            request.report(INVALID, "tool_choice", "It names no declared tool.")
        return
    if choice.mode == "required" and request.dialect.name == "messages" and tools.has_server_tools:
        return
    if not request.thinking:
        return
    both = "The client asks for both thinking and a forced call, and the call wins."
    mend = "switched thinking off for this request"
    if request.mends(FORCED, "tool_choice", mend, both if request.asks_for_thinking else ""):
        request.silenced = True
        request.switch_thinking(on=False)
