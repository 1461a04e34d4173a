"""The facts about one element of the history."""

from typing import Any

from msgspec import DecodeError, Raw, Struct

from seekmend.core.dialects.base import CallPlace, Dialect, Role
from seekmend.core.findings import Finding
from seekmend.core.request.audit import Setting
from seekmend.core.wire import Json, as_text, canonical, decode, digest, encode

ASSISTANT_SIDE = ("assistant", "reasoning", "reference", "search")
_TEXT_PARTS = ("text", "input_text", "output_text")
_READ_ELSEWHERE = ("tool_use", "tool_result", "thinking")
_FUNCTION_OUTPUT = "function_call_output"
_BILLING_LINE = "x-anthropic-billing-header"


class CallFacts(Struct, gc=False):
    id: str | None
    name: str
    #: Of the name and the parsed arguments, so that their spelling does not count.
    digest: bytes
    custom: bool = False
    #: Of the call as the model reads it: parsed too, but in the order that it was written.
    shown: bytes = b""


class Entry(Struct, gc=False):
    """Holds none of the client's text, unless a rule rewrote the element."""

    role: Role
    #: Its position in the client's history, or that of the element that gave rise to it.
    index: int
    #: Of the text and media that the model reads: no ids, calls, reasoning or cache marks.
    digest: bytes = b""
    #: Of an assistant's text without edge whitespace; empty if there is none.
    said: bytes = b""
    calls: tuple[CallFacts, ...] = ()
    #: The call ids that it answers.
    results: tuple[str | None, ...] = ()
    #: The digest of its reasoning; None if the host finds none in it.
    reasoning: bytes | None = None
    #: The id that a reference points at.
    reference: str = ""
    images: int = 0
    #: The names of the tools that it loads.
    mentions: tuple[str, ...] = ()
    #: The client wants the model to continue this message.
    prefix: bool = False
    #: It carries a cache mark, which the client will have moved by the next turn.
    marked: bool = False
    findings: tuple[Finding, ...] = ()
    #: The element as it is to be sent, where that is not as the client sent it.
    rewritten: Raw | None = None

    # Worked out on demand, and kept for the conversation's next request.
    says_json: bool | None = None
    #: A `Tools.key`, and the entry with its calls as the model knows them under those tools.
    shown: "tuple[object, Entry | None] | None" = None


def call_digest(name: str, arguments: Any) -> bytes:
    text = as_text(arguments).strip() or "{}"
    return parsed_call_digest(name, canonical(text) or text.encode())


def parsed_call_digest(name: str, arguments: bytes) -> bytes:
    return digest(name.encode() + b"\0" + arguments)


def shown_digest(name: str, namespace: Any, arguments: Any, *, is_json: bool) -> bytes:
    if is_json:
        try:
            arguments = decode(arguments)
        except (DecodeError, RecursionError):
            arguments = {"arguments": arguments}
    return digest(encode((name, namespace, arguments)))


def said_digest(text: str) -> bytes:
    text = text.strip()
    return digest(text) if text else b""


def texts_in(content: Any) -> list[str]:
    """What the model reads of a string or a list of parts. Media stand as their JSON."""
    if not isinstance(content, list):
        return [] if content is None else [as_text(content)]
    texts = []
    for part in content:
        if not isinstance(part, dict):
            texts.append(as_text(part))
        elif part.get("type") in _TEXT_PARTS:
            texts.append(as_text(part.get("text")))
        elif part.get("type") not in _READ_ELSEWHERE:
            texts.append(as_text({key: part[key] for key in part if key != "cache_control"}))
    return texts


def item_texts(dialect: Dialect, item: Json) -> list[str]:
    places = dialect.contents(item)
    return [text for place in places for text in texts_in(place.node.get(place.key))]


def system_text(texts: list[str]) -> str:
    """The system text without Claude Code's billing line, which DeepSeek removes."""
    text = "\n\n".join(texts)
    return text.partition("\n")[2].lstrip() if text.startswith(_BILLING_LINE) else text


def _call_facts(dialect: Dialect, place: CallPlace) -> CallFacts:
    function, call_id = place.function, place.node.get(dialect.call_id)
    name = str(function.get("name") or "")
    arguments = function.get(dialect.arguments, function.get("input"))
    call_id = call_id if isinstance(call_id, str) else None
    is_json = type(arguments) is str and not place.custom
    shown = shown_digest(name, function.get("namespace"), arguments, is_json=is_json)
    return CallFacts(call_id, name, call_digest(name, arguments), place.custom, shown)


def describe(setting: Setting, item: Json, index: int, *, rewritten: bool) -> Entry:
    dialect = setting.dialect
    role = dialect.role(item, setting.pro)
    entry = Entry(role, index, rewritten=Raw(encode(item)) if rewritten else None)
    texts = []
    for place in dialect.contents(item):
        content = place.node.get(place.key)
        texts += texts_in(content)
        for part in content if type(content) is list else ():
            if type(part) is dict:
                entry.images += part.get("type") == dialect.image_type
                entry.marked |= "cache_control" in part
    entry.digest = digest(system_text(texts) if role == "system" else "\n\n".join(texts))
    if role in ASSISTANT_SIDE:
        entry.said = said_digest("".join(texts))
        entry.calls = tuple([_call_facts(dialect, place) for place in dialect.calls(item)])
        entry.prefix = item.get("prefix") is True
        reasoning = dialect.reasoning(item, setting.profile.reasoning_fields)
        entry.reasoning = None if reasoning is None else digest(reasoning)
        entry.reference = str(item.get("id")) if role == "reference" else ""
    else:
        ids = [place.node.get(dialect.result_id) for place in dialect.results(item)]
        # Responses takes a function's output with no id at all, but no other kind.
        absent = "" if dialect.turn_spans_items and item.get("type") != _FUNCTION_OUTPUT else None
        entry.results = tuple([each if isinstance(each, str) else absent for each in ids])
        entry.mentions = tuple([mention.name for mention in dialect.tool_mentions(item)])
    return entry
