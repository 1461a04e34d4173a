"""Quotation that Markdown does not know, and that shows only once its closer has come."""

import re
from collections import Counter

_CODE = re.compile(r"`[^`\n]+`")
_ELEMENT = re.compile(r"<(/?)([A-Za-z][\w-]{0,31})(?=[\s>])")
_FENCE_LINE = re.compile(r"^[> \t]*+(?:```|~~~).*", re.MULTILINE)
_FENCE_AT_ONCE = re.compile(r"[ \t\r]*+\n?[> \t]*+(?:`{3,}+|~{3,}+)[ \t\r]*+$", re.MULTILINE)
_PAIRS = (("<!--", "-->"), ("<![CDATA[", "]]>"), ('"""', '"""'), ("'''", "'''"))


def enclosed_until(before: str, after: str) -> int:
    """How far the prose `after` a block is inside something that opened `before` it; 0 if not."""
    return max(_fence_end(before, after), _element_end(before, after), _pair_end(before, after))


def _fence_end(before: str, after: str) -> int:
    """A fence opened after prose, too far in, or inside another one."""
    if "```" not in before and "~~~" not in before:
        return 0
    fences = list(_FENCE_LINE.finditer(after))
    return fences[0].end() if len(fences) % 2 or (fences and _FENCE_AT_ONCE.match(after)) else 0


def _element_end(before: str, after: str) -> int:
    # Some chat templates put `<think>` in the prompt, so that the reply has only the closer.
    open_before, open_after = Counter(["think"]), Counter[str]()
    for slash, name in _ELEMENT.findall(_without_code(before)):
        open_before[name] = max(open_before[name] + (-1 if slash else 1), 0)
    end = 0
    for found in _ELEMENT.finditer(_without_code(after)):
        slash, name = found.groups()
        if not slash or open_after[name]:
            open_after[name] += -1 if slash else 1
        elif open_before[name]:
            end = found.end()
    return end


def _pair_end(before: str, after: str) -> int:
    return max(
        after.find(closer) + 1 if _is_open(before, opener, closer) else 0
        for opener, closer in _PAIRS
    )


def _is_open(text: str, opener: str, closer: str) -> bool:
    if opener == closer:
        return bool(text.count(opener) % 2)
    return text.rfind(opener) > text.rfind(closer)


def _without_code(text: str) -> str:
    return _CODE.sub(lambda code: " " * len(code[0]), text)
