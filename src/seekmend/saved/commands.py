"""The URL and body of a curl or Invoke-WebRequest command, as bash, cmd or PowerShell quote them.

Nothing is run or expanded.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise

from msgspec import Struct

from seekmend.saved.excerpts import Excerpt, joined

COMMAND = re.compile(
    r"^[ \t]*(?:[^\n{\"]{0,200}?[$>%#] ?)?"  # a prompt
    r"(?P<program>curl(?:\.exe)?|Invoke-WebRequest|Invoke-RestMethod)[ \t]+"
    r"(?=[-'\"^$%`\\]|\S*[/:])",  # a flag or an address, and no sentence about curl
    re.MULTILINE,
)
_BODY_FLAG = re.compile(r"--(?:data(?:-raw|-binary|-ascii)?|json)(?:=|$)|-[sSivkLN]*d|-Body$")
_URL = re.compile(r"https?://\S+|[^\s@]+/(?:completions|messages|responses)(?:\?\S*)?")
_URL_DECOYS = ("-x", "--proxy", "-e", "--referer", "-Proxy")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}


class Command(Struct, frozen=True):
    url: str | None
    body: Excerpt | None
    #: The offset at which the text goes on.
    end: int


class _Shell(Struct, frozen=True):
    #: One piece of a command: the group `gap` ends a word, and any other is part of one.
    piece: re.Pattern[str]
    unquote: Mapping[str, Callable[[Excerpt], Excerpt]]


def _escapes(pattern: str, replace: Callable[[str], str]) -> Callable[[Excerpt], Excerpt]:
    return lambda part: part.rewritten(re.compile(pattern, re.S), lambda found: replace(found[0]))


def _ansi_c(escape: str) -> str:
    if escape[1] in "uU" and escape[2:]:
        return chr(min(int(escape[2:], 16), 0x10FFFF))
    if escape[1] == "x" and escape[2:]:
        data = bytes.fromhex(escape.replace("\\x", ""))
        try:
            return data.decode()
        except UnicodeDecodeError:  # Firefox writes U+0080 to U+00FF as one \xNN each
            return data.decode("latin-1")
    if escape[1] in "01234567":
        return chr(int(escape[1:], 8))
    return escape[1] if escape[1] in "\\'\"?" else _CONTROLS.get(escape[1], escape)


def _powershell(escape: str) -> str:
    if escape.startswith("$"):
        return chr(int(escape.strip("$([char])")))
    return _CONTROLS.get(escape[1], escape[1])


_BASH = _Shell(
    re.compile(
        r"(?P<gap>[ \t]+|\\[ \t]*\r?\n)"
        r"|\$'(?P<ansi>(?:[^'\\]++|\\.)*+)'|'(?P<single>[^']*+)'"
        r'|"(?P<double>(?:[^"\\]++|\\.)*+)"|\\(?P<escaped>.)'
        r"|(?P<bare>[^\s'\"\\;|&<$]+|\$)",
        re.S,
    ),
    {
        "ansi": _escapes(
            r"\\u[0-9a-fA-F]{1,4}|\\U[0-9a-fA-F]{1,8}|(?:\\x[0-9a-fA-F]{2})+|\\[0-7]{1,3}|\\.",
            _ansi_c,
        ),
        "double": _escapes(r'\\[\\"$`\n]', lambda escape: escape[1].strip("\n")),
    },
)
_CMD = _Shell(
    re.compile(
        r"(?P<gap>[ \t]+|\^[ \t]*\r?\n)"
        r'|\^"(?P<copied>(?:[^^\\]++|\^?\\\^?.|\^[^"])*+)\^"'
        r'|"(?P<double>(?:[^"\\]++|\\.|"")*+)"'
        r'|\^(?P<escaped>[^"])|(?P<bare>[^\s"^|&<]+)',
        re.S,
    ),
    {
        # Browsers double every backslash, and then put a caret before each special character.
        "copied": _escapes(r'\^?\\\^?[\\"]|\^\r?\n|\^.', lambda escape: escape[-1].strip("\n")),
        # By hand, backslashes are special only before a quote.
        "double": _escapes(
            r'\\++"?|""',
            lambda run: "\\" * (run.count("\\") // 2) + '"' if run[-1] == '"' else run,
        ),
    },
)
_POWERSHELL = _Shell(
    re.compile(
        r"(?P<gap>[ \t)]+|`[ \t]*\r?\n|\(\[[\w.]+\]::UTF8\.GetBytes\("
        r'|@\{(?:[^"}]++|"(?:[^"`]++|`.)*+")*+\})'
        r"|'(?P<single>(?:[^']++|'')*+)'"
        r'|"(?P<double>(?:[^"`]++|`.|"")*+)"'
        r"|(?P<bare>[^\s'\"`;|)]+)",
        re.S,
    ),
    {
        "single": _escapes("''", lambda _: "'"),
        "double": _escapes(r'`.|""|\$\(\[char\]\d{1,5}\)', _powershell),
    },
)


def read_command(text: Excerpt, start: re.Match[str]) -> Command:
    """The command that begins at a match of `COMMAND`."""
    words, end = _words(text, start.end(), _shell_of(start))
    pairs = list(pairwise([Excerpt(""), *words]))
    urls = (word.text for flag, word in pairs if flag.text not in _URL_DECOYS)
    return Command(next(filter(_URL.fullmatch, urls), None), next(_bodies(pairs), None), end)


def _shell_of(start: re.Match[str]) -> _Shell:
    line_end = start.string.find("\n", start.end())
    line = start.string[start.end() : line_end if line_end >= 0 else None].strip()
    if start["program"].startswith("Invoke") or line.endswith(" `"):
        return _POWERSHELL
    return _CMD if line.endswith(" ^") or re.match(r"[^'\"]*\^\"", line) else _BASH


def _words(text: Excerpt, offset: int, shell: _Shell) -> tuple[list[Excerpt], int]:
    words: list[list[Excerpt]] = [[]]
    while piece := shell.piece.match(text.text, offset):
        kind, offset = piece.lastgroup or "", piece.end()
        part = text.cut(*piece.span(kind))
        if kind == "gap":
            words.append([])
        else:
            words[-1].append(shell.unquote[kind](part) if kind in shell.unquote else part)
    return [joined(parts) for parts in words if parts], offset


def _bodies(pairs: list[tuple[Excerpt, Excerpt]]) -> Iterator[Excerpt]:
    for before, word in pairs:
        if _BODY_FLAG.fullmatch(before.text):
            yield word
        elif (flag := _BODY_FLAG.match(word.text)) and word.text[flag.end() :]:
            yield word.cut(flag.end())
