"""What DeepSeek accepts and then does nothing with. None of it is edited."""

from seekmend.core.dialects.base import nested, objects_in
from seekmend.core.findings import Code, Finding
from seekmend.core.request.audit import Item
from seekmend.core.request.view import Request

IGNORED = Code(
    "PARAMETER_IGNORED",
    "warning",
    "client",
    "DeepSeek ignores this parameter.",
    "The request is accepted and the parameter has no effect, so the client may believe in a "
    "setting that is not in force. Where nothing depends on it, such as a cache mark or a "
    "tracking field, the finding is only a note.",
    "Remove it, or use DeepSeek's own parameter.",
    official_only=True,
)
MAX_TOKENS_MISSING = Code(
    "MAX_TOKENS_MISSING",
    "warning",
    "client",
    "DeepSeek ignores `max_completion_tokens`, so no output limit is in force.",
    "Chat reads only `max_tokens`. The value is not copied over, because the limit includes "
    "reasoning, and a small one would leave the answer empty.",
    "Send `max_tokens`, large enough for the reasoning too.",
    official_only=True,
)

_ALWAYS_READ = frozenset({"model", "tools", "tool_choice"})
_HARMLESS = frozenset(
    [
        "cache_control",
        "client_metadata",
        "context_management",
        "dsh_plugin_packages",
        "dsh_session_log",
        "include",
        "metadata",
        "prompt_cache_key",
        "safety_identifier",
        "service_tier",
        "store",
        "user",
    ]
)
_THINKING_SWITCHES = ("enable_thinking", "reasoning", "thinking", "chat_template_kwargs")
_KNOWN = _HARMLESS.union(
    _THINKING_SWITCHES,
    [
        "logit_bias",
        "max_completion_tokens",
        "max_tokens",
        "parallel_tool_calls",
        "reasoning_effort",
        "response_format",
        "top_k",
    ],
)
_INNER = (
    ("thinking", "budget_tokens"),
    ("tool_choice", "disable_parallel_tool_use"),
    ("output_config", "format"),
)
_IN_BLOCKS = {
    "cache_control": "Cache marks are ignored: DeepSeek caches by itself.",
    "is_error": "`is_error` is ignored: the model sees only the result's text.",
    "signature": "Thinking signatures are not checked.",
}


def check_ignored_settings(request: Request) -> None:
    dialect, fields = request.dialect, request.fields
    for key in request.raw_fields:
        known = key in dialect.settings or key in dialect.structures or key in _ALWAYS_READ
        if not known and key != dialect.history and fields.get(key, True) is not None:
            _report_unread(request, key)
    if "parallel_tool_calls" in dialect.settings and fields.get("parallel_tool_calls") is False:
        request.report(IGNORED, "parallel_tool_calls", "The model may still call several tools.")
    if fields.get("temperature") not in (None, 1) and request.thinking:
        request.report(IGNORED, "temperature", "`temperature` is ignored while thinking.")
    for path in _INNER:
        if path[0] in fields and nested(fields, path):
            request.report(IGNORED, ".".join(path))


def _report_unread(request: Request, key: str) -> None:
    value = request.fields.get(key)
    if key == "max_completion_tokens" and request.dialect.name == "chat":
        request.report(IGNORED if request.fields.get("max_tokens") else MAX_TOKENS_MISSING, key)
    elif key in _THINKING_SWITCHES:
        own = "`thinking`" if request.dialect.has_thinking_switch else "`reasoning.effort`"
        request.report(IGNORED, key, f"This does not switch thinking; only {own} does.")
    elif key in _HARMLESS or (key == "parallel_tool_calls" and value is True):
        request.report(IGNORED, key, severity="info")
    elif key in _KNOWN:
        request.report(IGNORED, key)
    else:
        request.report(IGNORED, "$", subject=key)


def check_ignored_blocks(item: Item) -> None:
    for index, block in objects_in(item.value.get("content")):
        keys = [key for key in _IN_BLOCKS if block.get(key)]
        item.adopt([block_note(f"{item.path}.content[{index}]", key) for key in keys])


def block_note(path: str, key: str) -> Finding:
    return IGNORED.at(f"{path}.{key}", _IN_BLOCKS[key], severity="info")
