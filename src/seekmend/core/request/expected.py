"""What the reply rules are told about a request."""

from functools import partial

from seekmend.core.options import Options
from seekmend.core.request.reader import Reading
from seekmend.core.request.view import Request
from seekmend.core.streams.reply import Expected


def expected_of(reading: Reading, options: Options) -> Expected:
    request = reading.request
    tools, choice = request.tools.declared, request.choice
    allowed: frozenset[str] | None = None
    if choice.mode == "none":
        allowed = frozenset()
    elif choice.mode == "named":
        allowed = frozenset(key for key, tool in tools.items() if choice.name in (key, tool.name))
    return Expected(
        tools=tools,
        allowed=allowed,
        is_echo=partial(_is_echo, request),
        governed=reading.thread is not None,
        options=options,
    )


def _is_echo(request: Request, text: str) -> bool:
    given = (entry for entry in request.as_given if entry.role in ("user", "result"))
    return any(text in each for entry in given for each in request.texts(entry))
