"""What a call's id says about the turn that it stands in."""

import re
import string
from functools import lru_cache

from xxhash import xxh3_64_intdigest

from seekmend.core.request.entry import CallFacts

_MAX_ID_CHARS = 2048
_KINDS = bytes.maketrans(
    (string.ascii_lowercase + string.ascii_uppercase + string.digits).encode(),
    b"a" * 26 + b"A" * 26 + b"0" * 10,
)
#: A numbered word, or three words in camel case.
_COUNTED = re.compile(
    r"(?i:turn|step|round|index|tool|call)\d+(?![\dA-Za-z])|(?:[A-Z][a-z]{3,9}){3}"
)
_LONG_RUN = re.compile(r"[0-9A-Za-z]{20,}")
_WORD = re.compile(r"call|tool|func", re.IGNORECASE)
_DEEPSEEK = re.compile(r"call_\d\d_(?:ET_)?[\dA-Za-z]{20}\d{4}", re.ASCII)


def is_random(call: CallFacts) -> bool:
    """Whether the id alone tells this call from all others: not a counter, a time or a name."""
    text = (call.id or "").replace(call.name, "") if len(call.name) > 3 else call.id or ""
    return 20 <= len(text) <= _MAX_ID_CHARS and _looks_random(text)


@lru_cache(1024)
def _looks_random(text: str) -> bool:
    count = text.encode().translate(_KINDS).count
    switches = count(b"a0") + count(b"0a") + count(b"aA") + count(b"0A") + count(b"A0")
    # One long run needs fewer changes between letters and digits than a row of words does.
    run = _LONG_RUN.search(text)
    if run and switches >= 3 and len(set(run[0])) >= 9 and not _WORD.search(run[0]):
        return True
    return switches >= 5 and len(set(text)) >= 11 and not _COUNTED.search(text)


def is_deepseeks(call: CallFacts) -> bool:
    """Whether DeepSeek issued this very id: its last four digits check the rest."""
    text = call.id or ""
    if not _DEEPSEEK.fullmatch(text):
        return False
    return xxh3_64_intdigest(text[:-4].replace("_", "").encode()) % 10_000 == int(text[-4:])
