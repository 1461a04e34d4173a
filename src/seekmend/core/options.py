"""How the user has tuned the rules."""

from typing import Literal

from msgspec import Struct

DialectName = Literal["chat", "messages", "responses"]

DEFAULT_PORT = 8787
MAX_BUFFER_CHARS = 1_048_576


class Options(Struct, frozen=True, kw_only=True):
    #: Codes that are neither reported nor mended.
    ignore: frozenset[str] = frozenset()
    #: Report, but pass every byte on as it came.
    observe: bool = False
    #: Recover tool calls that leak as DSML text.
    dsml: bool = True
    #: How much suspected DSML a stream may hold back.
    max_buffer_chars: int = MAX_BUFFER_CHARS
    #: Send requests with strict tools to `/beta`, where the mark counts.
    strict: bool = False
    #: Pairs of the model name that a client sends and the one to send instead.
    model_aliases: tuple[tuple[str, str], ...] = ()
    #: Model names, or shell-style patterns, that are DeepSeek under another name.
    match: tuple[str, ...] = ()
