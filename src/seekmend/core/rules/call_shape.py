"""Tool calls in the history that have the wrong shape."""

from typing import Any

import msgspec

from seekmend.core.dialects.base import CallPlace
from seekmend.core.findings import Code
from seekmend.core.request.audit import Item
from seekmend.core.rules.misplaced import ARGUMENT_KEYS, key_in_use
from seekmend.core.wire import as_text, canonical, decode

CALLS_EMPTY = Code(
    "TOOL_CALLS_EMPTY",
    "error",
    "client",
    "`tool_calls` is an empty array.",
    "DeepSeek wants at least one call in `tool_calls`. An empty array says nothing, so the key is "
    "removed.",
    "Leave `tool_calls` out when there are none.",
    (r"tool_calls': empty array",),
)
CALLS_NOT_ARRAY = Code(
    "TOOL_CALLS_NOT_ARRAY",
    "error",
    "client",
    "`tool_calls` is not an array.",
    "A single call, or the JSON text of the array, is made into the array.",
    "Send the calls as an array, as the reply had them.",
)
CALL_NOT_OBJECT = Code(
    "TOOL_CALL_NOT_OBJECT",
    "error",
    "client",
    "A tool call is not an object.",
    "A `null`, which a gap in a stream's call indexes leaves behind, is removed. Anything else is "
    "forwarded.",
    "Send each call as the reply had it.",
)
FUNCTION_MISSING = Code(
    "TOOL_CALL_FUNCTION_MISSING",
    "error",
    "client",
    "The call has no `function`.",
    "A Chat call keeps its name and arguments under `function`. If they stand beside the id, or "
    "in the old `function_call` field, they are moved there.",
    "Send each call as the reply had it.",
    (r"missing field `function`",),
)
TYPE_MISSING = Code(
    "TOOL_CALL_TYPE_MISSING",
    "error",
    "client",
    'The call lacks `"type": "function"`.',
    "Clients that rebuild calls from a stream often forget the type. It is added.",
    'Keep `"type": "function"` on each call.',
    (r"messages\[\d+\]\S*: missing field `type`",),
)
NAME_MISSING = Code(
    "TOOL_CALL_NAME_MISSING",
    "error",
    "client",
    "The call names no tool.",
    "Which tool was called cannot be known, so nothing is filled in. An empty name is accepted, "
    "and only warned about.",
    "Keep the name from the call's first stream event; later events leave it blank.",
    (r"messages\[\d+\]\S*: missing field `name`",),
)
ARGUMENTS_OBJECT = Code(
    "TOOL_ARGUMENTS_OBJECT_SHAPE",
    "error",
    "client",
    "The arguments are decoded JSON where its text belongs.",
    "Chat and Responses carry a call's arguments as a string. They are encoded once.",
    "Keep the arguments as the string that the reply had.",
    (r"invalid type: map, expected a string",),
)
ARGUMENTS_MISSING = Code(
    "TOOL_ARGUMENTS_MISSING",
    "error",
    "client",
    "The call has no arguments field.",
    "Some clients write nothing or `null` for a past call without arguments. It gets an empty "
    "object, which says the same. Arguments under another key, such as `args`, are moved.",
    "Send `{}` for a call without arguments.",
    (r"missing field `(arguments|input)`",),
)
ARGUMENTS_INVALID = Code(
    "TOOL_ARGUMENTS_INVALID",
    "warning",
    "client",
    "A past call's arguments are not JSON.",
    "DeepSeek accepts this, but shows the model one parameter named `arguments`, and the model "
    "may copy that in its next call. Any repair would be a guess, so the text is left.",
    "Keep cut or broken calls out of the history.",
)
ARGUMENTS_NOT_OBJECT = Code(
    "TOOL_ARGUMENTS_NOT_OBJECT",
    "warning",
    "client",
    "A past call's arguments are JSON but not an object.",
    "DeepSeek accepts this, but shows the model one parameter named `arguments`, and the model "
    "may copy that in its next call. It is left as it is.",
    "Do not encode the arguments a second time.",
)


def check_call_list(item: Item) -> None:
    """Chat alone has a list of calls with a shape of its own."""
    message = item.value
    if item.dialect.name != "chat" or message.get("role") != "assistant":
        return
    calls = message.get("tool_calls")
    if calls is None:
        old = message.get("function_call") if message.get("content") is None else None
        if old and item.mends(FUNCTION_MISSING, ".function_call", "moved it to `tool_calls`"):
            message["tool_calls"] = [item.dialect.tool(message.pop("function_call"))]
        return
    if calls and not isinstance(calls, list):
        calls = _listed(calls)
        if calls is None:
            item.report(CALLS_NOT_ARRAY, ".tool_calls")
        if calls is None or not item.mends(CALLS_NOT_ARRAY, ".tool_calls", "made it an array"):
            return
    elif not calls and not item.mends(CALLS_EMPTY, ".tool_calls", "removed the key"):
        return
    kept = [call for at, call in enumerate(calls or ()) if _keeps(item, f".tool_calls[{at}]", call)]
    message["tool_calls"] = kept
    if not kept:
        del message["tool_calls"]


def _listed(calls: Any) -> list[Any] | None:
    try:
        calls = decode(calls) if isinstance(calls, str) else calls
    except msgspec.DecodeError:
        return None
    if isinstance(calls, dict):
        return list(calls.values()) if all(map(str.isdigit, calls)) else [calls]
    return calls if isinstance(calls, list) else None


def _keeps(item: Item, path: str, call: Any) -> bool:
    if call is None:
        return not item.mends(CALL_NOT_OBJECT, path, "removed the null")
    if not isinstance(call, dict):
        item.report(CALL_NOT_OBJECT, path)
    elif isinstance(call.get("function"), dict):
        if call.get("type") != "function" and item.mends(TYPE_MISSING, path, "added it"):
            call["type"] = "function"
    elif "name" not in call:
        item.report(FUNCTION_MISSING, path)
    elif item.mends(FUNCTION_MISSING, path, "moved the name and arguments under it"):
        key = key_in_use(call, ARGUMENT_KEYS)
        function = {"name": call.pop("name"), "arguments": as_text(call.pop(key) if key else {})}
        call.update(item.dialect.tool(function))
    return True


def check_calls(item: Item) -> None:
    for call in item.dialect.calls(item.value):
        name = call.function.get("name")
        if not (name and isinstance(name, str)) and call.node.get("type") != "tool_search_call":
            item.report(NAME_MISSING, call.path, severity="warning" if name == "" else None)
        if not call.custom:
            _check_arguments(item, call)


def _supply_arguments(item: Item, call: CallPlace, path: str) -> None:
    holder = call.function if key_in_use(call.function, ARGUMENT_KEYS) else call.node
    key = key_in_use(holder, ARGUMENT_KEYS)
    mend = f"moved them from `{key}`" if key else "set an empty object"
    if not item.mends(ARGUMENTS_MISSING, path, mend):
        return
    arguments = holder.pop(key) if key else {}
    if item.dialect.arguments_are_text:
        arguments = as_text(arguments)
    elif isinstance(arguments, str) and canonical(arguments):
        arguments = decode(arguments)
    call.function[item.dialect.arguments] = arguments


def _check_arguments(item: Item, call: CallPlace) -> None:
    key, are_text = item.dialect.arguments, item.dialect.arguments_are_text
    path = f"{call.path}{'' if call.function is call.node else '.function'}.{key}"
    arguments = call.function.get(key)
    if key not in call.function or (arguments is None and are_text):
        _supply_arguments(item, call, path)
    elif not are_text:
        if not isinstance(arguments, dict):
            item.report(ARGUMENTS_NOT_OBJECT, path)
    elif not isinstance(arguments, str):
        if item.mends(ARGUMENTS_OBJECT, path, "encoded them as a string"):
            call.function[key] = as_text(arguments)
    elif (parsed := canonical(arguments)) is None:
        item.report(ARGUMENTS_INVALID, path)
    elif not parsed.startswith(b"{"):
        item.report(ARGUMENTS_NOT_OBJECT, path)
