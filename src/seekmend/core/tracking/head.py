"""What stands ahead of the history in a prompt: settings, system text and tools."""

from functools import lru_cache

import msgspec

from seekmend.core.dialects import DIALECTS
from seekmend.core.dialects.base import nested
from seekmend.core.options import DialectName
from seekmend.core.profiles import official_model
from seekmend.core.request.entry import Entry, texts_in
from seekmend.core.request.entry import system_text as without_billing
from seekmend.core.request.reader import Reading
from seekmend.core.request.view import Request
from seekmend.core.tracking.outline import Effort, Settings, Switch, Tool
from seekmend.core.wire import digest, encode

_LEVELS: dict[str, Effort] = {"minimal": "low", "low": "low", "max": "max", "ultra": "max"}
_SETTING_FIELDS = frozenset(
    {"thinking", "tool_choice", "metadata", "user", "user_id"}
    | {path[0] for each in DIALECTS.values() for path in (each.effort, each.output_format) if path}
)
_sorted = msgspec.json.Encoder(order="sorted").encode


PRO = b"pro"


@lru_cache(64)
def model_of(name: str, dialect: DialectName) -> bytes:
    """The same for all names of one model."""
    served = official_model(name, dialect)
    if served is None:
        return digest(name)
    return PRO if served.pro else b"flash"


def settings_of(reading: Reading, model: bytes) -> Settings:
    request = reading.request
    fields, dialect = request.fields, request.dialect
    if request.model.thinks_by_default and _SETTING_FIELDS.isdisjoint(fields):
        return Settings(model, "high")
    level: Effort = "off"
    switch: Switch = ""
    if request.thinking:
        effort = request.effort
        level = _LEVELS.get(effort, "high") if type(effort) is str else "high"
    elif request.silenced:
        switch = "tool_choice"
    elif dialect.has_thinking_switch and fields.get("thinking"):
        switch = "thinking"
    else:
        switch = "effort" if request.effort else "model"
    if dialect.name == "messages":
        user = nested(fields, ("metadata", "user_id"))
    else:
        user = fields.get("user_id") or (dialect.name == "responses" and fields.get("user"))
    output, path = b"", dialect.output_format
    if path and path[0] in fields:
        wanted = nested(fields, path)
        if nested(wanted, ("type",)) not in (None, "text"):
            output = digest(encode([wanted["type"], wanted.get("schema"), reading.instruction]))
    narrowed = request.choice.mode in ("none", "named")
    return Settings(model, level, switch, narrowed, digest(str(user)) if user else b"", output)


def tools_of(request: Request, pro: bool) -> list[Tool]:
    dialect, tools = request.dialect, []
    strict_counts = request.beta if dialect.name == "chat" else dialect.name == "responses"
    defers = dialect.name == "messages" and not pro
    for index, tool in enumerate(request.tools.sent):
        for function in (dialect.functions(tool) or ()) if type(tool) is dict else ():
            node, group = function.node, function.namespace
            if defers and node.get("defer_loading"):
                continue
            name = str(node.get("name"))
            shown = [
                name,
                group and [group.get("name"), None if pro else group.get("description")],
                node.get("type") != "custom" and (node.get("description") or ""),
                node.get(dialect.schema) or {},
                strict_counts and node.get("strict") is True,
            ]
            tools.append(Tool(index, digest(encode(shown)), digest(name), digest(_sorted(shown))))
    return tools


def system_text(request: Request, entry: Entry | None) -> str:
    """A system message, or the text outside the history, as far as it reaches the prompt.

    Chat loses Claude Code's billing line, and Messages a block that starts with it. Where a
    bridge has put that line anywhere else, it stays, and it changes on every turn.
    """
    if entry:
        texts = request.texts(entry)
        return without_billing(texts) if request.dialect.name == "chat" else "\n\n".join(texts)
    content = request.fields.get(request.dialect.system or "")
    texts = texts_in(content)
    if type(content) is list and without_billing(texts[:1]) != "".join(texts[:1]):
        del texts[0]
    return "\n\n".join(texts)
