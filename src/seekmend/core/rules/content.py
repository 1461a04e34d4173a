"""Content of the wrong type, and parts that only other vendors have."""

from typing import Any

from msgspec.structs import replace

from seekmend.core.dialects.base import ContentPlace, nested, objects_in
from seekmend.core.findings import Code
from seekmend.core.request.audit import Item
from seekmend.core.request.view import Request
from seekmend.core.rules.images import check_media, image_url
from seekmend.core.rules.misplaced import CONTENT_KEYS, key_in_use
from seekmend.core.wire import Json, as_text

CONTENT_INVALID = Code(
    "CONTENT_INVALID",
    "error",
    "client",
    "The content is neither a string nor a list of parts.",
    "Clients often put a tool's return value into `content` as it is: an object, a number or "
    "`null`. It is written out as JSON text, and `null` as an empty string, so nothing is lost. "
    "Content that stands under another key, such as `text` or `parts`, is moved.",
    "Turn the value into a string before it goes into the history.",
    (r"(content|output) should be a string or a list", r"missing field `(content|output)`"),
)
PART_FOREIGN = Code(
    "CONTENT_PART_FOREIGN",
    "error",
    "client",
    "The part has another vendor's form.",
    "Text, images and thinking are spelt differently in each API, and a history that came from "
    "another vendor keeps that spelling. The part is rewritten in this dialect's form. "
    "`redacted_thinking` is another vendor's sealed reasoning, which DeepSeek cannot read, so it "
    "is removed.",
    "Convert the history when switching vendor or API.",
    (r"unknown variant `(redacted_thinking|thinking|refusal|(input_|output_)?text|input_image)`",),
    official_only=True,
)
PART_UNSUPPORTED = Code(
    "CONTENT_PART_UNSUPPORTED",
    "error",
    "client",
    "DeepSeek does not take this kind of part here.",
    "DeepSeek reads text and images. Audio, video and other parts have no equal, and removing "
    "one would change the question, so the request is forwarded as it is.",
    "Remove the part, or send its text.",
    (
        r"unknown variant `\w+`, expected (one of )?`(input_)?text`",
        r"blocks (can|may) only be in",
    ),
    official_only=True,
)

_TEXT_KEYS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_THOUGHTS = ("thinking", "reasoning")
_THOUGHT_KEYS = (*_THOUGHTS, "text", "content", "summary")
_REMOVED: Json = {}


def check_content(item: Item) -> None:
    places = item.dialect.contents(item.value)
    if places and _lacks_content(places[0]) and _moves_content(item, places[0]):
        places = item.dialect.contents(item.value)
    for place in places:
        _check_place(item, place)


def _lacks_content(place: ContentPlace) -> bool:
    """An assistant may go without, but only beside its calls."""
    is_husk = place.node.get("role") == "assistant" and place.node.get("tool_calls") is None
    return place.node.get(place.key) is None and (is_husk or not place.optional)


def _moves_content(item: Item, place: ContentPlace) -> bool:
    key, path = key_in_use(place.node, CONTENT_KEYS), f"{place.path}.{place.key}"
    if not (key and item.mends(CONTENT_INVALID, path, f"moved it from `{key}`")):
        return False
    place.node[place.key] = place.node.pop(key)
    return True


def check_system(request: Request) -> None:
    """Messages has a system prompt of parts beside its history."""
    if request.dialect.system != "system":
        return
    item = Item(request.setting, "", {"role": "system", "system": request.fields["system"]})
    _check_place(item, ContentPlace("", item.value, "system", ("text",), True))
    request.adopt(replace(each, path=each.path.lstrip(".")) for each in item.findings)
    if item.changed:
        request.set(["system"], item.value["system"])


def _check_place(item: Item, place: ContentPlace) -> None:
    content = place.node.get(place.key)
    if type(content) is str or (content is None and place.optional):
        return
    path = f"{place.path}.{place.key}"
    if type(content) is not list:
        is_part = nested(content, ("type",)) in place.part_types
        mend = "put the part in a list" if is_part else "wrote it as text"
        if not item.mends(CONTENT_INVALID, path, mend):
            return
        if not is_part:
            place.node[place.key] = "" if content is None else as_text(content)
            return
        content = [content]
    parts = [_checked_part(item, place, f"{path}[{at}]", part) for at, part in enumerate(content)]
    place.node[place.key] = [part for part in parts if part is not _REMOVED]


def _checked_part(item: Item, place: ContentPlace, path: str, part: Any) -> Any:
    kind, role = nested(part, ("type",)), str(place.node.get("role", "tool"))  # results have none
    text = part.get(_TEXT_KEYS[kind]) if isinstance(kind, str) and kind in _TEXT_KEYS else None
    if kind in place.part_types:
        if kind not in _TEXT_KEYS:
            return check_media(item, path, part)
        if not isinstance(text, str) and item.mends(CONTENT_INVALID, path, "wrote it as text"):
            key = key_in_use(part, ("text", *CONTENT_KEYS))
            part["text"] = as_text(part.pop(key)) if key else ""
        return part
    if part is None:
        return _REMOVED if item.mends(CONTENT_INVALID, path, "removed the null") else part
    if not isinstance(kind, str) or (role == "tool" and text is None and _is_data(part)):
        bare = part["text"] if isinstance(part, dict) and list(part) == ["text"] else part
        mended = item.mends(CONTENT_INVALID, path, "made it a text part", "This is not a part.")
        return item.dialect.text(as_text(bare), role) if mended else part
    if isinstance(text, str):
        mended = item.mends(PART_FOREIGN, path, "made it a text part")
        return item.dialect.text(text, role) if mended else part
    if item.dialect.image_type in place.part_types and (url := image_url(part)):
        mended = item.mends(PART_FOREIGN, path, "made it an image part")
        return check_media(item, path, item.dialect.image(url)) if mended else part
    if role == "assistant" and (mend := _leftover(item, part)):
        if not item.mends(PART_FOREIGN, path, mend):
            return part
        if kind in _THOUGHTS:
            _keep_thought(item, part)
        return _REMOVED
    item.report(PART_UNSUPPORTED, path)
    return part


def _is_data(part: Json) -> bool:
    """A tool's own record that happens to have a `type`, as against a piece of media."""
    return not any(word in part["type"] for word in ("image", "audio", "video", "file", "document"))


def _leftover(item: Item, part: Json) -> str:
    """The mend for a block that another API's reply left in an assistant message, if any."""
    if part["type"] == "redacted_thinking":
        return "removed the sealed reasoning"
    if item.dialect.name != "chat":
        return ""
    if part["type"] in _THOUGHTS:
        return "moved it to `reasoning_content`"
    called = [call.get("id") for _, call in objects_in(item.value.get("tool_calls"))]
    copied = part["type"] in ("tool_use", "tool_call") and part.get("id") in called
    return "removed the copy of a call" if copied else ""


def _keep_thought(item: Item, part: Json) -> None:
    thought = next((part[key] for key in _THOUGHT_KEYS if part.get(key)), "")
    pieces = thought if isinstance(thought, list) else [thought]  # Mistral and OpenAI nest parts
    text = "\n".join(as_text(nested(piece, ("text",)) or piece) for piece in pieces)
    earlier = item.value.get("reasoning_content")
    if text not in as_text(earlier or ""):
        item.value["reasoning_content"] = f"{earlier}\n\n{text}" if earlier else text
