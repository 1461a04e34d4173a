"""Which earlier request a request continues, when it does not simply extend one.

The history decides, as the system prompt and the tools may be the very thing that changed. A
shared opening is no proof: every session of an agent starts alike, and so do its side requests.
"""

from collections.abc import Iterable
from heapq import nlargest

from seekmend.core.tracking.outline import SPOKEN, Outline, Part, common, identity
from seekmend.core.tracking.visit import Landmarks, Visit

#: How many of the likeliest requests are compared in full.
MAX_COMPARED = 8
#: Equal to no digest, not even the empty one.
_ABSENT = b"-"


def nearest(new: Visit, earlier: Iterable[Visit]) -> Visit | None:
    """`earlier` has the newest first, and of equals the newest wins."""
    outline = new.outline
    everything = _identities(outline.history)
    held = everything | {outline.answers}
    likely = [
        old
        for old in earlier
        if old.scope == new.scope and not held.isdisjoint(old.landmarks or _landmarks(old))
    ]

    def promise(old: Visit) -> tuple[bool, ...]:
        first, last, spoken, reply = old.landmarks or _landmarks(old)
        answered = reply == outline.answers
        sure = answered and old.distinct
        return sure, last in everything, spoken in everything, first in everything, answered

    past = _identities(outline.history[: outline.last_turn])
    best, best_score = None, None
    for old in nlargest(MAX_COMPARED, likely, key=promise):
        own = _identities(old.outline.history)
        answered = bool(old.reply) and old.reply == outline.answers
        if _is_kin(old, outline, own, past, answered):
            shared = len(own & everything)
            alike = same_head(old.outline, outline)
            repeated = alike and shared == len(everything)
            parent = (answered and old.distinct) or own == past
            score = (repeated, parent, shared, alike, -len(own), answered)
            if best_score is None or score > best_score:
                best, best_score = old, score
    return best


def leads_to(old: Outline, new: Outline) -> bool:
    """Its history is just what the new one has before its last assistant turn."""
    return old.length == new.last_turn and (
        old.parts is new.parts or common(old.history, new.parts) == old.length
    )


def same_head(old: Outline, new: Outline) -> bool:
    return old.settings == new.settings and old.tools == new.tools and old.system == new.system


def is_side_request(old: Outline, new: Outline) -> bool:
    """It shows the conversation to another prompt without tools, as for a title or a summary."""
    return bool(old.tools) and not new.tools and _other_system(old, new)


def is_branch(old: Outline, new: Outline) -> bool:
    """It differs at most in what follows its last assistant turn: a retry, an edit or a fork."""
    shared = common(old.history, new.history)
    return bool(new.answers) and not any(part.kind in SPOKEN for part in new.history[shared:])


def _is_kin(old: Visit, new: Outline, own: set[bytes], past: set[bytes], answered: bool) -> bool:
    history = old.outline.history
    if not (history and new.history):
        return False
    if answered and (old.distinct or (history[0].gist and history[0].gist == new.history[0].gist)):
        return True
    if bool(old.outline.tools) != bool(new.tools) and _other_system(old.outline, new):
        return bool(old.outline.answers and new.answers) and own <= _identities(new.history)
    if not new.answers:
        return _is_summary(old.outline, new)
    if not old.outline.answers:
        return own <= past
    first, last, spoken, _ = old.landmarks or _landmarks(old)
    if last in past and (spoken in past or (first in past and same_head(old.outline, new))):
        return True
    shares_a_turn = any(part.kind in SPOKEN and part.gist in own for part in reversed(new.history))
    return shares_a_turn and 2 * len(own & past) > min(len(own), len(past))


def _is_summary(old: Outline, new: Outline) -> bool:
    """The whole opening is kept, and user text stands in place of every turn."""
    opening = common(old.history, new.history)
    return (
        0 < opening < min(len(old.history), len(new.history))
        and old.history[opening].kind not in ("user", "system")
        and same_head(old, new)
    )


def _other_system(old: Outline, new: Outline) -> bool:
    return [part.gist for part in old.system] != [part.gist for part in new.system]


def _identities(parts: list[Part]) -> set[bytes]:
    return {identity(part) for part in parts if part.kind != "reasoning"}


def _landmarks(visit: Visit) -> Landmarks:
    history = visit.outline.history
    first, last = (identity(history[0]), identity(history[-1])) if history else (_ABSENT, _ABSENT)
    spoken = (part.gist for part in history[visit.outline.last_turn :] if part.kind in SPOKEN)
    visit.landmarks = Landmarks(first, last, next(spoken, _ABSENT), visit.reply or _ABSENT)
    return visit.landmarks
