"""Elements that are no message, and roles that DeepSeek does not have."""

from typing import Any

from seekmend.core.findings import Code
from seekmend.core.request.audit import Audit, Item
from seekmend.core.rules.misplaced import CONTENT_KEYS, key_in_use

MESSAGE_NOT_OBJECT = Code(
    "MESSAGE_NOT_OBJECT",
    "error",
    "client",
    "An element of the history is not a JSON object.",
    "Every element must be an object. A `null` says nothing and is removed. Anything else is "
    "forwarded, because its role would be a guess.",
    'Send each message as an object, such as {"role": "user", "content": "..."}.',
)
MESSAGE_ROLE_MISSING = Code(
    "MESSAGE_ROLE_MISSING",
    "error",
    "client",
    "The message has no role.",
    "DeepSeek cannot read a message without a role. It is filled in where the other fields leave "
    "only one: tool calls come from the assistant, and a call id marks a result.",
    "Give every message a role.",
    (r"missing field `role`", r"invalid input item"),
)
ROLE_UNSUPPORTED = Code(
    "ROLE_UNSUPPORTED",
    "error",
    "client",
    "DeepSeek does not have this role here.",
    "Other vendors have roles such as `developer` and `function`. Where DeepSeek has an equal, "
    "the message gets it and stays in its place: `developer` becomes `system`, and `function` a "
    "tool result. Moving it to the top would cost the prefix cache.",
    "Switch off the client's developer role, or send `system`.",
    (r"unknown variant `\w+`, expected one of `(system|user)`",),
)

_EQUALS = {"developer": "system", "human": "user", "ai": "assistant", "model": "assistant"}


def check_element(audit: Audit, value: Any) -> bool:
    """For an element that is empty or no object: whether it is to be removed."""
    if value is None or value == {}:
        return audit.mends(MESSAGE_NOT_OBJECT, "", "removed it", "The element is empty.")
    audit.report(MESSAGE_NOT_OBJECT, "")
    return False


def check_role(item: Item) -> None:
    value, dialect = item.value, item.dialect
    role = value.get("role")
    if role in dialect.roles or not dialect.has_role(value):
        return
    if isinstance(role, str) and role:
        code, meant = ROLE_UNSUPPORTED, _EQUALS.get(role.lower(), role.lower())
    else:
        code, meant = MESSAGE_ROLE_MISSING, "assistant" if value.get("tool_calls") else ""
        meant = "tool" if "tool_call_id" in value else meant
    if meant in dialect.roles:
        if item.mends(code, ".role", f"set the role to `{meant}`"):
            value["role"] = meant
    elif meant not in ("tool", "function"):
        item.report(code, ".role")
    elif item.mends(code, ".role", "made it a tool result"):
        key = key_in_use(value, CONTENT_KEYS)
        result = dialect.result(value.get("tool_call_id"), value[key] if key else None)
        item.value = dialect.result_items([result])[0]
