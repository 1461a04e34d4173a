"""The offline commands as functions. Nothing here opens a file or a connection."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Unpack, get_args

from msgspec import Struct
from msgspec.structs import replace

from seekmend.core.errors import InputError
from seekmend.core.findings import Finding
from seekmend.core.keywords import (
    RuleKeywords,
    check_choice,
    options_from,
    profile_named,
    refuse_unknown,
)
from seekmend.core.offline import Thinking
from seekmend.core.options import DialectName
from seekmend.core.report import Report
from seekmend.core.rules.parameters import MAX_TOKENS_OVER
from seekmend.files import decode
from seekmend.saved.contents import Exchange, Saved, checked_url
from seekmend.saved.excerpts import Excerpt, Source
from seekmend.saved.reading import parse
from seekmend.saved.replies import answered_in, check_replies
from seekmend.saved.settings import Settings

#: A body as JSON text, or as the objects that it is made from.
Body = Mapping[str, Any] | Sequence[Any] | str | bytes


class Rules(RuleKeywords, total=False):
    """The keywords that every function takes. Each does what the flag of its name does."""

    base_url: str
    profile: Literal["official", "relay", "self-hosted"]
    dialect: DialectName


class Mended(Struct, frozen=True):
    #: JSON, ready to send. With no change, these are the bytes that were given.
    body: bytes
    #: One for each edit; its `mend` says what was done.
    changes: list[Finding]
    #: The errors that no honest mend cures.
    remaining: list[Finding]

    @property
    def request(self) -> Any:
        """`body`, parsed."""
        return json.loads(self.body)

    @property
    def ok(self) -> bool:
        return not self.remaining


def check(
    request: Body,
    *,
    source: str = "request",
    thinking: Thinking = "auto",
    context_limit: int | None = None,
    **rules: Unpack[Rules],
) -> Report:
    """What is wrong with a request of any dialect, or with a bare messages array.

    `context_limit` is for a host whose output limit is not DeepSeek's own.
    """
    examined = _settings(rules, thinking).examine(_body(request), source)
    report = examined.report
    if context_limit and examined.reading:
        key = examined.reading.request.dialect.max_tokens
        limit = examined.reading.request.fields.get(key)
        is_over = isinstance(limit, int | float) and limit > context_limit
        if is_over and all(error.path != key for error in report.errors):
            over = MAX_TOKENS_OVER.at(key, f"The output limit is above {context_limit} tokens.")
            report.findings.append(replace(over, hint="Lower it.", official_only=False))
    return report


def mend(request: Body, **rules: Unpack[Rules]) -> Mended:
    """The request as DeepSeek accepts it, with every change listed. `request` is not touched."""
    examined = _settings(rules).examine(_body(request), "request")
    changes = [finding for finding in examined.report.findings if finding.mend]
    return Mended(examined.mended, changes, examined.remaining)


def check_stream(
    stream: str | bytes | Mapping[str, Any] | Iterable[Any],
    *,
    source: str = "stream",
    request: Body | None = None,
    show_text: bool = False,
    **rules: Unpack[Rules],
) -> Report:
    """What is wrong with a reply: its text, its lines, its bytes in any pieces, or its chunks.

    With `request`, or only its tool list, the reply's calls are checked against the tools.
    """
    settings = _settings(rules)
    answered = None if request is None else answered_in(parse(Source("request", _text(request))))
    text = _stream_text(stream)
    saved = Saved(Source(source, text), "text", [Exchange(reply=Excerpt(text))])
    return check_replies(saved, settings, answered, show_text=show_text)[0]


def _settings(rules: Rules, thinking: Thinking = "auto") -> Settings:
    refuse_unknown(rules, Rules.__annotations__)
    dialect, url = rules.get("dialect"), rules.get("base_url")
    check_choice("dialect", dialect, get_args(DialectName))
    check_choice("thinking", thinking, get_args(Thinking))
    return Settings(
        options=options_from(rules),
        profile=profile_named(rules.get("profile")),
        base_url=None if url is None else checked_url(str(url)),
        dialect=dialect,
        thinking=thinking,
    )


def _body(request: Body) -> bytes:
    return Excerpt(_text(request)).encode()


def _text(value: Any) -> str:
    if isinstance(value, bytes | bytearray):
        return decode(bytes(value), "the input")
    if isinstance(value, str):
        return value.removeprefix("\ufeff")
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"not JSON: {error}") from None


def _plain(value: Any) -> Any:
    """The SDKs' own objects, as the SDKs send them."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_unset=True, by_alias=True)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def _stream_text(stream: Any) -> str:
    if isinstance(stream, str | bytes | bytearray | Mapping) or hasattr(stream, "model_dump"):
        return _text(stream)
    parts = list(stream)
    # Lines from `iter_lines()` have lost their ends, and pieces from `iter_bytes()` have not.
    if all(isinstance(part, bytes) for part in parts) and any(b"\n" in part for part in parts):
        return _text(b"".join(parts))
    return "".join(_text(part).rstrip("\r\n") + "\n" for part in parts)
