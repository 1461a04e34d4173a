"""One module a dialect. Each reads a request into a `Prompt` and writes an `Answer` out."""

from collections.abc import Iterator
from typing import Any, Protocol

from seekmend.core.options import DialectName
from seekmend.testing.answer import Answer
from seekmend.testing.dialects import chat, messages, responses
from seekmend.testing.prompt import Prompt

Json = dict[str, Any]


class Dialect(Protocol):
    def read(self, body: Any, beta: bool, faults: frozenset[str]) -> Prompt:
        """Raises `Refusal` for a fault of shape or of pairing."""

    def whole(self, answer: Answer) -> Json: ...

    def events(self, answer: Answer) -> Iterator[Json]: ...

    def failure(self, sent: list[Json], error: Json) -> Json:
        """The event that ends a stream which fails after these events."""


DIALECTS: dict[DialectName, Dialect] = {"chat": chat, "messages": messages, "responses": responses}
