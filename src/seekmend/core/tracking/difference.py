"""Where one prompt first differs from another, and the likely cause."""

from msgspec import Struct

from seekmend.core.dialects import DIALECTS
from seekmend.core.findings import Code, Finding
from seekmend.core.tracking import codes
from seekmend.core.tracking.outline import (
    OUTSIDE,
    SPOKEN,
    Outline,
    Part,
    Tool,
    common,
    identity,
    same,
)

_CALLS_MOVED = (
    "An earlier turn's calls are in another order. V4 Pro and Responses sort them by id, so there "
    "new ids are enough."
)


class Difference(Struct):
    finding: Finding
    #: What stood there and what stands there now. Neither, for a setting.
    old: Part | Tool | None = None
    new: Part | Tool | None = None


class Comparison(Struct):
    """Two saved requests. Unlike all else here, it holds their text."""

    old_name: str
    new_name: str
    model: str
    #: None if one prompt extends the other.
    finding: Finding | None = None
    #: How many more parts the second history has.
    added: int = 0
    #: The path and the text of what differs, on each side that has something there.
    was: tuple[str, str] | None = None
    now: tuple[str, str] | None = None
    #: None unless both were saved with the upstream's usage.
    lost: int | None = None


def first_difference(old: Outline, new: Outline) -> Difference | None:
    """None if either prompt extends the other."""
    return head_difference(old, new) or _in_history(old, new)


def head_difference(old: Outline, new: Outline) -> Difference | None:
    """The same, for all that stands ahead of the history."""
    if found := _in_settings(old, new) or _in_system(old, new) or _in_tools(old, new):
        return found
    if old.settings.format != new.settings.format:
        path = DIALECTS[new.dialect].output_format or DIALECTS[old.dialect].output_format
        return Difference(codes.FORMAT.at(".".join(path or "$")))
    return None


def user_difference(old: Outline, new: Outline) -> Difference | None:
    """The user id is not in the prompt, but it picks the cache."""
    if old.settings.user == new.settings.user:
        return None
    return Difference(codes.USER.at("metadata.user_id" if new.dialect == "messages" else "user_id"))


def path_of(outline: Outline, piece: Part | Tool) -> str:
    dialect = DIALECTS[outline.dialect]
    if isinstance(piece, Tool):
        return f"tools[{piece.index}]"
    return str(dialect.system) if piece.index == OUTSIDE else f"{dialect.history}[{piece.index}]"


def _in_settings(old: Outline, new: Outline) -> Difference | None:
    before, now = old.settings, new.settings
    if before.model != now.model:
        return Difference(codes.MODEL.at("model"))
    if before.effort == now.effort:
        return None
    effort, switch = ".".join(DIALECTS[new.dialect].effort), before.switch or now.switch
    if not switch:
        message = f"The reasoning effort went from {before.effort} to {now.effort}."
        return Difference(codes.EFFORT.at(effort, message))
    if switch == "tool_choice":
        message = "A forced call goes without thinking, and the turn next to it had thinking on."
        return Difference(codes.TOOL_CHOICE.at("tool_choice", message))
    message = f"Thinking was switched {'off' if now.switch else 'on'}."
    return Difference(codes.THINKING.at(effort if switch == "effort" else switch, message))


def _in_system(old: Outline, new: Outline) -> Difference | None:
    at = common(old.system, new.system)
    before, now = _part_at(old.system, at), _part_at(new.system, at)
    if before and now:
        code = codes.VOLATILE if before.gist == now.gist else codes.SYSTEM
        return Difference(code.at(path_of(new, now)), before, now)
    if now:
        hoisted = "A system message was added, and this model moves it to the top of the prompt."
        message = hoisted if now.index > at else "A system prompt was added."
        return Difference(codes.SYSTEM.at(path_of(new, now), message), None, now)
    if before:
        finding = codes.SYSTEM.at(path_of(old, before), "A system prompt was removed.")
        return Difference(finding, before)
    return None


def _in_tools(old: Outline, new: Outline) -> Difference | None:
    if old.tools == new.tools:
        return None
    olds, news = [tool.digest for tool in old.tools], [tool.digest for tool in new.tools]
    if olds == news:
        return None
    if old.settings.narrowed or new.settings.narrowed:
        same_name = [tool.name for tool in old.tools] == [tool.name for tool in new.tools]
        if not same_name:
            return Difference(codes.TOOL_CHOICE.at("tool_choice"))
    at = next(at for at in range(len(olds) + 1) if olds[at : at + 1] != news[at : at + 1])
    before = old.tools[at] if at < len(olds) else None
    now = new.tools[at] if at < len(news) else None
    code, message = codes.TOOLS, ""
    if before and now and before.name == now.name:
        if before.gist == now.gist:
            code, message = codes.TOOLS_REORDERED, "The keys of a schema came in another order."
    elif now and all(tool.name != now.name for tool in old.tools):
        message = "A tool was added."
    elif before and all(tool.name != before.name for tool in new.tools):
        message = "A tool was removed."
    else:
        code = codes.TOOLS_REORDERED
    return Difference(code.at(path_of(new, now or old.tools[at]), message), before, now)


def _in_history(old: Outline, new: Outline) -> Difference | None:
    at = common(old.history, new.history)
    if at in (len(old.history), len(new.history)):
        return None
    before, now = old.history[at], new.history[at]
    code, message = _cause(old.history[at:], new.history[at:])
    # One large compaction is the client doing its job.
    deliberate = code is codes.COMPACTED and 2 * len(new.history) <= len(old.history)
    finding = code.at(path_of(new, now), message, severity="info" if deliberate else None)
    return Difference(finding, before, now)


def _cause(old: list[Part], new: list[Part]) -> tuple[Code, str]:
    """Why two histories differ in their first part."""
    before, now = old[0], new[0]
    if before.kind == now.kind and before.gist and before.gist == now.gist:
        if before.kind == "call":
            return codes.REWRITTEN, "A call's arguments came in another order or spelling."
        if before.kind == "text":
            return codes.REWRITTEN, "The whitespace around an earlier answer changed."
        return codes.VOLATILE, ""
    if before.kind == now.kind == "result":
        if now.size < before.size * 0.8:
            return codes.COMPACTED, "An earlier tool result was shortened or cleared."
        return codes.REWRITTEN, "An earlier tool result was edited."
    if before.kind == now.kind and (len(old) == 1 or _follows(old, 1, new, 1)):
        if before.kind == "reasoning":
            return codes.REASONING, "An earlier turn's reasoning was replaced."
        return codes.REWRITTEN, ""
    if before.kind == "reasoning" and _follows(old, 1, new, 0):
        return codes.REASONING, ""
    if now.kind == "reasoning" and _follows(old, 0, new, 1):
        return codes.REASONING, "An earlier turn has reasoning that it lacked before."
    kept = set(map(identity, new))
    if identity(before) not in kept and _follows(old, 1, new, 0):
        return codes.REWRITTEN, "An earlier message was removed."
    if not next((identity(part) in kept for part in old if part.kind in SPOKEN), True):
        return codes.COMPACTED, ""
    if identity(before) not in kept:
        return codes.REWRITTEN, ""
    if identity(now) in map(identity, old):
        if before.kind == now.kind == "call":
            return codes.REWRITTEN, _CALLS_MOVED
        return codes.REWRITTEN, "An earlier message was moved."
    return codes.REWRITTEN, "A message was put in among earlier ones."


def _follows(old: list[Part], old_at: int, new: list[Part], new_at: int) -> bool:
    before, now = _part_at(old, old_at), _part_at(new, new_at)
    return before is not None and now is not None and same(before, now)


def _part_at(parts: list[Part], at: int) -> Part | None:
    return parts[at] if at < len(parts) else None
