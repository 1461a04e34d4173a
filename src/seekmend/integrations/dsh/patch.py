"""The plugin's row in DSH's `cordis.patch.yml`, added and removed as text so the rest is kept."""

import json
import re

from seekmend.core.errors import InputError

_BEGIN = "# seekmend: begin (`seekmend uninstall dsh` removes these lines)"
_END = "# seekmend: end"
_SET_ASIDE = "# seekmend: was "
_ROW = re.compile(
    rf"(?P<before>\r?\n)?{re.escape(_BEGIN)}(?s:.*?){_END}[^\r\n]*(?P<after>\r?\n)?",
)
_PATH = re.compile(r"""(\b(name|python)"?: +)(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^,}\r\n]*)""")
_FIRST_CONTENT = re.compile(r"^\ufeff?+( *+)(?!#|---\s*(?:#|$)|%)(\S.*)", re.MULTILINE)
_EMPTY_LIST = re.compile(r"\[ *\]\s*(?:#.*)?")
_DOCUMENT_END = re.compile(r"^(?:\.\.\.|---)", re.MULTILINE)


def row_of(text: str) -> str:
    """Our lines in this file, if any."""
    return found[0].strip() if (found := _ROW.search(text)) else ""


def with_row(text: str, plugin: str, python: str) -> str:
    """A row that is already there keeps the user's settings; only its two paths change."""
    if _has_cr_lines(text):
        return with_row(text.replace("\r", "\n"), plugin, python).replace("\n", "\r")
    paths = {"name": plugin, "python": python}
    paths = {key: json.dumps(path, ensure_ascii=False) for key, path in paths.items()}
    if row := row_of(text):
        return text.replace(row, _PATH.sub(lambda found: found[1] + paths[found[2]], row))
    indent = ""
    if first := _FIRST_CONTENT.search(text):
        indent = first[1]
        if _EMPTY_LIST.fullmatch(first[2]):
            text = text[: first.start(2)] + _SET_ASIDE + text[first.start(2) :]
        elif not re.match(r"-(\s|$)", first[2]) or _DOCUMENT_END.search(text, first.end()):
            raise InputError(
                "not a plain YAML list with one `- ` for each row, so no row can be added to it; "
                "rewrite it in that form, or use `dsh plugin add`"
            )
    lines = [
        "- insert:",
        "    - id: seekmend",
        f"      name: {paths['name']}",
        "      config:",
        f"        python: {paths['python']}",
    ]
    # A line feed after a last, lone CR would join it, and both would go with the row.
    newline = "\r\n" if "\r\n" in text or text.endswith("\r") else "\n"
    row = newline.join([_BEGIN, *(indent + line for line in lines), _END])
    return text + (newline + row if text and not text.endswith("\n") else row + newline)


def without_row(text: str) -> str:
    if _has_cr_lines(text):
        return without_row(text.replace("\r", "\n")).replace("\n", "\r")
    text = _ROW.sub(lambda row: (row["before"] or "") if row["after"] else "", text)
    if _FIRST_CONTENT.search(text):  # Rows added since then have taken the empty list's place.
        return re.sub(f"{_SET_ASIDE}.*\n?", "", text)
    return text.replace(_SET_ASIDE, "")


def _has_cr_lines(text: str) -> bool:
    return "\r" in text and "\n" not in text
