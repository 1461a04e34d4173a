"""The thinking switch and the effort."""

from typing import Any

from seekmend.core.dialects.base import nested
from seekmend.core.findings import Code
from seekmend.core.request.view import Request
from seekmend.core.rules.field_types import as_type
from seekmend.core.rules.misplaced import key_in_use

VALUE_INVALID = Code(
    "THINKING_VALUE_INVALID",
    "error",
    "client",
    "DeepSeek does not know this thinking setting.",
    '`thinking` is {"type": "enabled"}, "disabled" or "adaptive", and the effort is none, '
    "minimal, low, medium, high, xhigh, max or ultra. A value with one plain meaning, such as "
    "`false`, is rewritten. Any other is forwarded.",
    'Send "thinking": {"type": "enabled"} or {"type": "disabled"}.',
    (r"target type: (thinking|reasoning_effort|reasoning\.effort|output_config\.effort)",),
    official_only=True,
)
NOT_EXPLICIT = Code(
    "THINKING_NOT_EXPLICIT",
    "info",
    "client",
    "The request does not set thinking, so it is on.",
    "Thinking is on by default. It counts towards `max_tokens`, and brings the rules about "
    "passing reasoning back and about `tool_choice`. Only `check` reports this.",
    "Nothing, unless you meant it to be off.",
    official_only=True,
)
LOST = Code(
    "THINKING_LOST",
    "warning",
    "relay",
    "The client asked for thinking, and the reply has no reasoning.",
    "Some gateways switch thinking off, or strip the reasoning, to dodge DeepSeek's rules. The "
    "answers get weaker with no other sign.",
    "Ask the relay what it changes, or compare with DeepSeek's own endpoint.",
)

FIELDS = frozenset({"thinking", "reasoning_effort", "output_config", "reasoning"})
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra")
_SWITCH = ("enabled", "disabled", "adaptive")
_ON = ("true", "on", "enable", "enabled", "auto", "adaptive", "default")
_OFF = ("false", "off", "disable", "disabled", "none")


def check_thinking(request: Request) -> None:
    if request.dialect.has_thinking_switch:
        _check_switch(request)
    _check_effort(request)


def _check_switch(request: Request) -> None:
    switch = request.fields.get("thinking")
    if switch is None or nested(switch, ("type",)) in _SWITCH:
        return
    word = _switch_word(switch)
    if word is None:
        if request.mends(VALUE_INVALID, "thinking", "left the default"):
            request.set(["thinking"], None)
    elif word not in _ON + _OFF:
        request.report(VALUE_INVALID, "thinking")
    elif request.mends(VALUE_INVALID, "thinking", "rewrote it in DeepSeek's form"):
        request.switch_thinking(on=word in _ON)


def _switch_word(switch: Any) -> str | None:
    """What the client means by it; None if it says nothing at all."""
    if not isinstance(switch, dict):
        return _word(switch)
    if key := key_in_use(switch, ("type", "enabled")):
        return _word(switch[key])
    budget = as_type(switch.get("budget_tokens"), int)
    if budget:
        return "on"
    others = [value for key, value in switch.items() if key != "budget_tokens"]
    return None if budget is None and all(value is None for value in others) else ""


def _check_effort(request: Request) -> None:
    effort = request.effort
    if effort is None or effort in EFFORTS:
        return
    word, path = _word(effort), ".".join(request.dialect.effort)
    meant = word if word in EFFORTS else "none" if word in _OFF else None
    if not meant and word and word not in _ON:
        request.report(VALUE_INVALID, path)
    elif request.mends(VALUE_INVALID, path, f"set `{meant}`" if meant else "left the default"):
        request.set(request.dialect.effort, meant)


def _word(value: Any) -> str:
    return str(value).strip().lower()
