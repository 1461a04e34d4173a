"""What every dialect offers the rules. An item is one element of the history, decoded."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from msgspec import Struct

from seekmend.core.options import DialectName
from seekmend.core.wire import Json

#: An item as the host reads it. A `search` is one that the host ran itself, and it passes over
#: `other`. `gone` is an item that a rule removed.
Role = Literal[
    "system", "user", "assistant", "result", "reasoning", "reference", "search", "other", "gone"
]
ChoiceMode = Literal["auto", "none", "required", "named"]


class Place(Struct, gc=False):
    """An object inside an item or a tool, with its path from there."""

    path: str
    node: Json


class CallPlace(Place, gc=False):
    #: The object with the name and the arguments. `node` has the id.
    function: Json
    #: A call whose input is not the JSON arguments of a function.
    custom: bool = False


class ContentPlace(Place, gc=False):
    """`node[key]` is a string or a list of parts."""

    key: str
    part_types: tuple[str, ...]
    optional: bool = False


class FunctionPlace(Place, gc=False):
    namespace: Json | None = None


class Mention(Struct, gc=False):
    """A block that loads a tool. `node[key]` is the tool's name."""

    block: Json
    node: Json
    key: str

    @property
    def name(self) -> str:
        return str(self.node.get(self.key))


class Choice(Struct, frozen=True):
    mode: ChoiceMode = "auto"
    name: str = ""


class Dialect(ABC):
    name: ClassVar[DialectName]

    # The names of things.
    history: ClassVar[str] = "messages"
    system: ClassVar[str | None] = None
    max_tokens: ClassVar[str] = "max_tokens"
    stop: ClassVar[str | None] = None
    effort: ClassVar[tuple[str, ...]]
    output_format: ClassVar[tuple[str, ...] | None] = None
    roles: ClassVar[tuple[str, ...]]
    call_id: ClassVar[str] = "id"
    result_id: ClassVar[str]
    result_content: ClassVar[str] = "content"
    arguments: ClassVar[str] = "arguments"
    schema: ClassVar[str] = "parameters"
    text_type: ClassVar[str] = "text"
    image_type: ClassVar[str]
    #: The plain settings that the host reads, with their types.
    settings: ClassVar[dict[str, type]]
    #: The other top-level fields that it reads.
    structures: ClassVar[frozenset[str]]

    # How the host behaves.
    has_thinking_switch: ClassVar[bool] = True
    arguments_are_text: ClassVar[bool] = True
    #: The emptiest reasoning that counts as passed back.
    blank_reasoning: ClassVar[str] = ""
    #: One assistant turn is a run of items: reasoning, text and each call apart.
    turn_spans_items: ClassVar[bool] = False
    #: All results of a turn stand in one message.
    results_share_item: ClassVar[bool] = False

    @abstractmethod
    def role(self, item: Json, pro: bool) -> Role: ...

    def has_role(self, item: Json) -> bool:
        """Whether this kind of item carries a `role`."""
        return True

    @abstractmethod
    def contents(self, item: Json) -> Sequence[ContentPlace]: ...

    @abstractmethod
    def calls(self, item: Json) -> Sequence[CallPlace]: ...

    @abstractmethod
    def results(self, item: Json) -> Sequence[Place]: ...

    def tool_mentions(self, item: Json) -> Sequence[Mention]:
        return ()

    @abstractmethod
    def reasoning(self, item: Json, fields: tuple[str, ...]) -> str | None:
        """The reasoning that the host finds in this item."""

    @abstractmethod
    def set_reasoning(self, item: Json, text: str, tag: str, fields: tuple[str, ...]) -> None:
        """Put reasoning in. Where a turn spans items, `item` is a reasoning item or empty."""

    def remove_calls(self, item: Json, nodes: set[int]) -> None:
        """Take out calls by the `id` of their nodes. An item that was one is left empty."""
        item.clear()

    def message(self, role: str, content: Any) -> Json:
        return {"role": role, "content": content}

    def text(self, text: str, role: str = "user") -> Json:
        return {"type": self.text_type, "text": text}

    @abstractmethod
    def image(self, url: str) -> Json: ...

    @abstractmethod
    def result(self, call_id: str | None, content: Any, custom: bool = False) -> Json: ...

    def result_items(self, results: list[Json]) -> list[Json]:
        return results

    def without_results(self, item: Json) -> Json | None:
        return None

    @abstractmethod
    def functions(self, tool: Json) -> Sequence[FunctionPlace] | None:
        """The functions that a tool declares; None if it has not this dialect's shape."""

    @abstractmethod
    def tool(self, function: Json) -> Json: ...

    @abstractmethod
    def choice(self, value: Any) -> Choice | None:
        """What a `tool_choice` means; None if it has not this dialect's shape."""

    @abstractmethod
    def tool_choice(self, choice: Choice) -> Any: ...


def nested(value: Any, path: Sequence[str]) -> Any:
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def objects_in(value: Any) -> list[tuple[int, Json]]:
    """The objects of a list with their positions. Anything else holds none."""
    if type(value) is not list:
        return []
    return [(index, node) for index, node in enumerate(value) if type(node) is dict]
