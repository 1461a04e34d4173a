"""What the text that a lane still holds at the finish turns out to be."""

from collections.abc import Sequence

from msgspec import Struct

from seekmend.core.dsml.blocks import OPEN_VALUE, Block
from seekmend.core.dsml.calls import Calls, Refusal, ToolCall, meaning
from seekmend.core.dsml.lane import Lane, Piece
from seekmend.core.dsml.tags import PATTERNS

_NORMAL_FINISHES = ("stop", "tool_calls")
_LOST = Refusal("only scraps of its markup arrived")
_DIFFERING = Refusal("the reply holds blocks that differ")
_TOO_LONG = Refusal("the markup is longer than the limit on held text (--max-buffer-chars)")


class Verdict(Struct, frozen=True):
    #: What is still to pass on.
    text: str
    calls: Calls = ()
    refusal: Refusal | None = None
    #: Markup was left as text because the reply was cut.
    cut: bool = False
    #: Markup was removed from beside a native call.
    tidied: bool = False


def conclude(lane: Lane, finish: str | None, native: Sequence[ToolCall]) -> Verdict:
    released = lane.end()
    tail = _true_tail(lane)
    released += lane.take_released()
    pieces = lane.kept + tail
    unchanged = released + "".join(piece.text for piece in pieces)
    if native:
        start = len(lane.kept) + _leftovers_start(lane, tail, native)
        if not any(piece.block or piece.stray for piece in pieces[start:]):
            return Verdict(unchanged)
        before = "".join(piece.text for piece in pieces[:start])
        return Verdict(released + before + _prose(pieces[start:]), tidied=True)

    found = _TOO_LONG if lane.overflowed else _calls(lane, tail)
    if found is None:
        return Verdict(unchanged)
    if finish not in _NORMAL_FINISHES:
        survives = finish == "length" and any(piece.stands_alone for piece in pieces)
        if isinstance(found, Refusal) or not survives:
            return Verdict(unchanged, cut=lane.overflowed or any(map(_is_marked, pieces)))
    if isinstance(found, Refusal):
        return Verdict(released + _prose(pieces), refusal=found)
    return Verdict(released + _prose(pieces), calls=found)


def _is_marked(piece: Piece) -> bool:
    markup = piece.block or piece.stray
    return bool(markup and markup.marked)


def _prose(pieces: list[Piece]) -> str:
    text = "".join(piece.text for piece in pieces if not piece.block and not piece.stray)
    return "" if text.isspace() else text


def _true_tail(lane: Lane) -> list[Piece]:
    """An echo, or an unmarked block that is no call, is prose: the tail starts after it."""
    start, in_text = 0, False
    for index, piece in enumerate(lane.tail):
        if piece.block:
            in_text = lane.request.judge(piece.block) is None
        if in_text:
            start = index + 1
    lane.settle(lane.tail[:start])
    return lane.tail[start:]


def _leftovers_start(lane: Lane, tail: list[Piece], native: Sequence[ToolCall]) -> int:
    """Where the tail comes to hold only stray tags and repeats of the native calls."""
    markup = [piece for piece in tail if piece.block or _is_marked(piece)]
    if len(markup) == 1 and markup[0].stray and not (markup[0].begins_line or markup[0].glued):
        return len(tail)  # A sentence that ends by naming a tag.
    made = {meaning(call) for call in native} if markup else set()
    for index in reversed(range(len(tail))):
        if block := tail[index].block:
            calls = lane.request.spell_out(block)
            if isinstance(calls, Refusal) or not made.issuperset(map(meaning, calls)):
                return index + 1
    return 0


def _calls(lane: Lane, tail: list[Piece]) -> Calls | Refusal | None:
    """What the held markup amounts to after a normal finish; None if it is text."""
    blocks = [piece.block for piece in lane.kept + tail if piece.block]
    if not blocks:
        return _LOST if _ends_in_scraps(lane, tail) else None
    if len(blocks) > 1 and _is_cut_repeat(blocks[-1], blocks[0]):
        blocks.pop()
    calls: Calls = ()
    for block in blocks:
        found = lane.request.judge(block)
        if not isinstance(found, tuple):
            return found
        if calls and calls != found and list(map(meaning, calls)) != list(map(meaning, found)):
            return _DIFFERING if any(block.marked for block in blocks) else None
        calls = calls or found
    return Refusal(OPEN_VALUE) if _may_be_inside_a_value(lane, tail) else calls


def _is_cut_repeat(last: Block, first: Block) -> bool:
    return not last.closed and first.text.startswith(last.text.rstrip())


def _ends_in_scraps(lane: Lane, tail: list[Piece]) -> bool:
    return any(
        piece.begins_line or (piece.glued and lane.dropped_a_block)
        for piece in tail
        if _is_marked(piece)
    )


def _may_be_inside_a_value(lane: Lane, tail: list[Piece]) -> bool:
    """Values are not escaped, so one can hold what looks like the end of its block, or a whole
    other block. The sign of that is a parameter closer left over at the end of the reply."""
    pieces = lane.kept + tail
    last = max(index for index, piece in enumerate(pieces) if piece.block)
    rest = "".join(piece.text for piece in pieces[last + 1 :])
    if not PATTERNS.value_closer.search(rest):
        return False
    if last < len(lane.kept):
        return bool(PATTERNS.marked.match(rest.rstrip().rpartition("\n")[2]))
    starts_a_line = "\n" in rest[: rest.index("<")]
    return lane.dropped_a_block or not starts_a_line or not _ends_in_order(pieces[last].text)


def _ends_in_order(block: str) -> bool:
    """Whether a block of several lines gives its last two closers a line each, as DeepSeek does."""
    lines = [line.strip() for line in block.rsplit("\n", 2)[-2:]]
    alone = all(line.rfind("<") == 0 for line in lines)
    return len(lines) == 1 or (alone and lines[0].endswith("invoke>"))
