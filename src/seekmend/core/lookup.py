"""Finding codes by what a user types or pastes."""

import html
import re
from collections.abc import Mapping

from seekmend.core.findings import Code

#: deepseek-compat-kit has three codes for reasoning that is missing, where we have one.
_SAME_KIT_CODE = dict.fromkeys(("DSK_REASONING_001", "DSK_REASONING_004"), "DSK_REASONING_002")


def codes_named(name: str, codes: Mapping[str, Code]) -> list[Code]:
    """By our name or deepseek-compat-kit's, in any case."""
    name = name.strip().upper().replace("-", "_")
    if name in codes:
        return [codes[name]]
    kit_name = "DSK_" + name.removeprefix("DSK_")
    kit_name = _SAME_KIT_CODE.get(kit_name, kit_name)
    return [code for code in codes.values() if code.kit_code == kit_name]


def codes_mentioned(text: str, codes: Mapping[str, Code]) -> list[Code]:
    """Those that stand in a pasted finding or in an error that the proxy has added to."""
    names = dict.fromkeys(re.findall(r"\b[A-Z]+(?:_[A-Z0-9]+)+\b", text))
    return list(dict.fromkeys(code for name in names for code in codes_named(name, codes)))


def as_sent(pasted: str) -> str:
    """An error without what clients and terminals add: escapes, colours, boxes and line breaks."""
    text = re.sub(r"\\+u00([2-7][0-9a-fA-F])", lambda escape: chr(int(escape[1], 16)), pasted)
    text = re.sub(r"\x1b\[[\d;]*m|\\+(?=['\"`])", "", html.unescape(text))
    return " ".join(re.sub(r"\\+n|[│┃⎿]", " ", text).split())


def codes_quoted(text: str, codes: Mapping[str, Code]) -> list[Code]:
    """Those whose error stands in a text in which Markdown has eaten the backticks."""
    return [
        code
        for code in codes.values()
        if any(re.search(error.replace("`", ""), text) for error in code.upstream_errors)
    ]
