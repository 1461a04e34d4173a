"""What a code means, from the text in its rule's file."""

import re
import textwrap
from collections.abc import Iterable, Mapping

from seekmend.core.findings import Code
from seekmend.reports.text import OFFICIAL_ONLY

WIDTH = 96


def codes_named(name: str, codes: Mapping[str, Code]) -> list[Code]:
    """By our name or deepseek-compat-kit's, in any case."""
    name = name.strip().upper().replace("-", "_")
    if name in codes:
        return [codes[name]]
    kit_name = "DSK_" + name.removeprefix("DSK_")
    return [code for code in codes.values() if kit_name in code.kit_code]


def codes_mentioned(text: str, codes: Mapping[str, Code]) -> list[Code]:
    """Those that stand in a pasted finding or in an error that the proxy has added to."""
    names = dict.fromkeys(re.findall(r"\b[A-Z]+(?:_[A-Z0-9]+)+\b", text))
    return list(dict.fromkeys(code for name in names for code in codes_named(name, codes)))


def render_list(codes: Iterable[Code]) -> str:
    ordered = sorted(codes, key=lambda code: code.name)
    width = max(len(code.name) for code in ordered)
    return "".join(f"{code.name:{width}}  {code.severity:7}  {code.summary}\n" for code in ordered)


def render_code(code: Code) -> str:
    notes = [code.severity, f"at fault: {code.party}"]
    if code.kit_code:
        notes.append(f"{code.kit_code} in deepseek-compat-kit")
    if code.official_only:
        notes.append(OFFICIAL_ONLY)
    paragraphs = [code.summary, f"Cause: {code.explanation}", f"Cure: {code.hint}"]
    body = "\n\n".join(_wrapped(paragraph) for paragraph in paragraphs)
    return f"{code.name} ({'; '.join(notes)})\n{body}\n"


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, WIDTH, break_long_words=False, break_on_hyphens=False)
