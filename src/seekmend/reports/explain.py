"""What a code means, from the text in its rule's file."""

import textwrap
from collections.abc import Iterable

from seekmend.core.findings import Code
from seekmend.reports.text import OFFICIAL_ONLY

WIDTH = 96


def render_list(codes: Iterable[Code]) -> str:
    ordered = sorted(codes, key=lambda code: code.name)
    width = max(len(code.name) for code in ordered)
    return "".join(f"{code.name:{width}}  {code.severity:7}  {code.summary}\n" for code in ordered)


def traits(code: Code) -> str:
    notes = [code.severity, f"at fault: {code.party}"]
    if code.kit_code:
        notes.append(f"{code.kit_code} in deepseek-compat-kit")
    if code.official_only:
        notes.append(OFFICIAL_ONLY)
    return "; ".join(notes)


def render_code(code: Code) -> str:
    paragraphs = [code.summary, f"Cause: {code.explanation}", f"Cure: {code.hint}"]
    body = "\n\n".join(_wrapped(paragraph) for paragraph in paragraphs)
    return f"{code.name} ({traits(code)})\n{body}\n"


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, WIDTH, break_long_words=False, break_on_hyphens=False)
