"""A turn's calls: what arrived of each, and what the client is to get."""

import secrets
from typing import Any

from msgspec import Struct

from seekmend.core.dsml.calls import WRAPPERS
from seekmend.core.findings import Code, Finding
from seekmend.core.streams import arguments, codes
from seekmend.core.streams.arguments import NOT_JSON, parsed
from seekmend.core.streams.notes import Notes
from seekmend.core.streams.reply import Call, DeclaredTool, Expected
from seekmend.core.streams.sse import object_in, well_formed, write_json
from seekmend.core.wire import Json, canonical
from seekmend.core.wording import counted

_RESENT = "sent the call once, as ordinary deltas"


class Fragments(Struct, eq=False):
    """What has arrived of one call."""

    id: str
    name: str
    #: The object that opened the call. Its unknown fields go back to the client.
    source: Json
    namespace: str | None = None
    custom: bool = False
    pieces: list[str] = []
    #: Responses: the arguments as a `done` event gives them, beside the deltas.
    stated: str | None = None
    #: Responses: the upstream itself calls the call incomplete.
    cut: bool = False
    #: The event that closes the call has come, in the dialects that have one.
    closed: bool = False

    @property
    def text(self) -> str:
        return well_formed(self.stated or "".join(self.pieces))

    @property
    def is_whole(self) -> bool:
        last = self.stated or (self.pieces[-1] if self.pieces else "")
        may_be = last.rstrip()[-1:] in ("}", "")  # Spares a parse for every delta.
        return self.custom or (may_be and type(parsed(self.text)) is dict)

    @property
    def is_spelt_twice(self) -> bool:
        """Its deltas differ from its `done` event."""
        return bool(self.stated and "".join(self.pieces) not in ("", self.stated))

    def is_opened_again(self, id: object) -> bool:
        return bool(id) and id == self.id and not self.closed

    def as_call(self) -> Call:
        namespace = self.namespace and well_formed(self.namespace)
        return Call(well_formed(self.id), well_formed(self.name), self.text, namespace)


class UnusableError(Exception):
    def __init__(self, failure: Finding) -> None:
        self.failure = failure


def fresh_id() -> str:
    # Never DeepSeek's own form: an `ET_` in the right place tells it that nothing was thought.
    return f"call_{secrets.token_hex(12)}"


def are_sound(calls: list[Call], expected: Expected) -> bool:
    """A quick test that `settle` would change nothing and report nothing."""
    tools, ids = expected.tools or {}, {""}
    for call in calls:
        tool, value = tools.get(call.name), parsed(call.arguments)
        if tool is None or tool.name != call.name or tool.restore or call.id in ids:
            return False
        if tool.namespace or call.namespace:
            return False
        if type(value) is not dict or not value.keys().isdisjoint(WRAPPERS):
            return False
        ids.add(call.id)
    return True


def settle(
    calls: list[Fragments], earlier: list[Call], notes: Notes
) -> list[tuple[Call, Fragments]]:
    """Each call as the client is to get it. Raises `UnusableError` if one would be a guess."""
    settled = []
    by_id = {call.id: call for call in earlier}
    for fragments in calls:
        call = _settle(fragments, notes)
        twin = by_id.get(call.id)
        if twin and _is_same(twin, call):
            if notes.report(codes.ASSEMBLY, "A call was sent twice.", mend="dropped the copy"):
                continue
        elif (twin or not call.id) and notes.report(
            codes.ID_MISSING, subject=call.name, mend="gave the call a fresh id"
        ):
            call.id = fresh_id()
        by_id[call.id] = call
        settled.append((call, fragments))
    return settled


def _is_same(one: Call, other: Call) -> bool:
    texts = {canonical(call.arguments) or call.arguments for call in (one, other)}
    return (one.name, one.namespace) == (other.name, other.namespace) and len(texts) == 1


def _settle(fragments: Fragments, notes: Notes) -> Call:
    call = fragments.as_call()
    if fragments.cut:
        _refuse(notes, codes.CUT, call, "The upstream marked a call as incomplete.")
    if not call.name.strip():
        _refuse(notes, codes.NAME_MISSING, call)
    tool = _tool_for(call, notes)
    if not fragments.custom:
        value = _read(call, fragments, tool, notes)
        if tool and tool.restore and type(value) is dict:
            _restore(call, tool.restore(value), value, notes)
    if tool and (tool.name, tool.namespace) != (call.name, call.namespace):
        mend = "gave the call the client's name for the tool"
        if notes.report(codes.NAME_RESTORED, subject=tool.name, mend=mend):
            call.name, call.namespace = tool.name, tool.namespace
    return call


def _refuse(notes: Notes, code: Code, call: Call, message: str = "") -> None:
    if failure := notes.fail(code, message, subject=call.name):
        raise UnusableError(failure)


def shown_name(call: Call | Fragments, notes: Notes) -> str:
    """The name by which the model knows the tool. Models join a namespace in different ways."""
    if not call.namespace:
        return call.name
    names = [f"{call.namespace}{joint}{call.name}" for joint in ("::", "__", "")]
    return next((name for name in names if name in (notes.expected.tools or ())), names[0])


def _tool_for(call: Call, notes: Notes) -> DeclaredTool | None:
    tools = notes.expected.tools
    if tools is None:
        return None
    if tool := tools.get(shown_name(call, notes)):
        return tool
    unit = call.name[: (call.name * 2).find(call.name, 1)]
    if unit in tools and notes.report(
        codes.ASSEMBLY, "A call's name is repeated.", subject=unit, mend=_RESENT
    ):
        call.name = unit
        return tools[unit]
    notes.report(codes.UNDECLARED, subject=call.name)
    return None


def _read(call: Call, fragments: Fragments, tool: DeclaredTool | None, notes: Notes) -> Any:
    """Mend `call.arguments`, and give their value."""
    schema = object_in(tool.schema) if tool else {}
    value = parsed(call.arguments)
    if fragments.stated and fragments.pieces:
        value = _compare(call, value, well_formed("".join(fragments.pieces)), notes)
    if value is NOT_JSON or value in (None, ""):
        value = _respell(call, fragments, schema, notes)
    if type(value) is str and (inside := arguments.unquoted(value)):
        if not notes.report(codes.ARGUMENTS_WRAPPED, subject=call.name, mend="decoded the string"):
            return value
        call.arguments, value = well_formed(inside), parsed(inside)
    if type(value) is not dict:
        if value is not NOT_JSON:
            _refuse(notes, codes.ARGUMENTS_NOT_OBJECT, call)
    elif tool and not value.keys().isdisjoint(WRAPPERS):
        inside = arguments.unwrapped(call.arguments, value, call.name, schema)
        mend = "took off the wrapper"
        if inside and notes.report(codes.ARGUMENTS_WRAPPED, subject=call.name, mend=mend):
            call.arguments, value = well_formed(inside), parsed(inside)
    return value


def _compare(call: Call, value: Any, joined: str, notes: Notes) -> Any:
    """Responses says the arguments twice: in deltas, and whole."""
    if joined == call.arguments or not joined:
        return value
    streamed = parsed(joined)
    if streamed == value:
        return value
    if type(streamed) is dict and type(value) is dict and streamed and value:
        _refuse(notes, codes.ARGUMENTS_INVALID, call, "A call has two different sets of arguments.")
    elif (
        notes.report(codes.ASSEMBLY, subject=call.name, mend=_RESENT)
        and type(streamed) is dict
        and streamed
    ):
        call.arguments, value = joined, streamed
    return value


def _respell(call: Call, fragments: Fragments, schema: Json, notes: Notes) -> Any:
    if call.arguments.strip() in ("", "null", '""'):
        text = None if schema.get("required") else "{}"
        code, message, mend = codes.ARGUMENTS_MALFORMED, "A call's arguments are empty.", "sent {}"
    elif text := arguments.without_resends(
        [call.arguments] if fragments.stated else fragments.pieces
    ):
        code, message, mend = codes.ASSEMBLY, "A call's arguments were sent again.", _RESENT
    else:
        text = arguments.repaired(call.arguments)
        code, message, mend = codes.ARGUMENTS_MALFORMED, "", "wrote the same values as JSON"
    if text is None:
        _refuse(notes, codes.ARGUMENTS_INVALID, call)
    elif notes.report(code, message, subject=call.name, mend=mend):
        call.arguments = well_formed(text)
        return parsed(text)
    return NOT_JSON


def _restore(call: Call, restored: tuple[Any, list[str]], value: Json, notes: Notes) -> None:
    original, violations = restored
    mend = "turned the arguments back into the client's shape"
    if original != value and notes.report(codes.ARGUMENTS_RESTORED, subject=call.name, mend=mend):
        call.arguments = write_json(original).decode()
    if violations:
        places = counted(len(violations), "place")
        message = f"A call's arguments break the client's own schema in {places}."
        notes.report(codes.ARGUMENTS_BREAK_SCHEMA, message, subject=call.name)
