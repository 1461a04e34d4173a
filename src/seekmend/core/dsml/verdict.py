"""What the text that a lane still holds at the finish turns out to be."""

from collections.abc import Sequence
from itertools import accumulate

from msgspec import Struct

from seekmend.core.dsml.blocks import OPEN_VALUE, Block
from seekmend.core.dsml.calls import Calls, Refusal, ToolCall, meaning
from seekmend.core.dsml.lane import Lane, Piece
from seekmend.core.dsml.tags import PATTERNS, ends_in_closing_line

_NORMAL_FINISHES = ("stop", "tool_calls")
_LOST = Refusal("only scraps of its markup arrived")
_INTERRUPTED = Refusal("prose stands between the calls of one block")
_HEADLESS = Refusal("the start of its block is missing")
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
    lane.drop_enclosed()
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
    if not blocks and _ends_in_scraps(lane, tail):
        return _LOST
    if _value_may_go_on(lane, tail):
        return Refusal(OPEN_VALUE)
    if not blocks:
        return None
    if lane.root_is_open and blocks[-1].closed and not blocks[-1].rooted:
        return _INTERRUPTED
    if _follows_a_lost_call(tail):
        return _HEADLESS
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
    return calls


def _follows_a_lost_call(tail: list[Piece]) -> bool:
    """Whether a rootless block comes straight after the closer of a call that was not read."""
    previous = None
    for piece in tail:
        if piece.block:
            return not piece.block.rooted and previous in ("invoke", "parameter")
        previous = piece.stray.kind if piece.stray else previous
    return False


def _is_cut_repeat(last: Block, first: Block) -> bool:
    return not last.closed and first.text.startswith(last.text.rstrip())


def _ends_in_scraps(lane: Lane, tail: list[Piece]) -> bool:
    marked = filter(_is_marked, tail)
    return any(piece.begins_line or (piece.glued and lane.root_is_open) for piece in marked)


def _value_may_go_on(lane: Lane, tail: list[Piece]) -> bool:
    """Values are not escaped, so one can hold what looks like the end of its block, or a whole
    other block. The sign of that is a parameter closer left over, in a reply that ends in a tag."""
    loose = "".join(piece.text for piece in lane.kept + tail if not piece.block)
    outside = "".join(lane.dropped) + loose
    left_over = _has_spare_closer(outside) or _has_spare_closer(loose)
    first = next((index for index, piece in enumerate(tail) if piece.block), None)
    if first is not None:
        return left_over and (bool(lane.dropped or lane.kept) or not _is_tidy(tail[first:]))
    if tail:
        return "/" in PATTERNS.marked_parameter.findall(outside) and _ends_in_scraps(lane, tail)
    # A fence that such a value opened hides the closers.
    return (left_over or bool(lane.kept)) and ends_in_closing_line(outside)


def _has_spare_closer(text: str) -> bool:
    slashes = PATTERNS.marked_parameter.findall(text)
    return min(accumulate(-1 if slash else 1 for slash in slashes), default=0) < 0


def _is_tidy(tail: list[Piece]) -> bool:
    """Whether the block ends as DeepSeek ends one, so that closers on later lines are stray."""
    block, *after = tail
    lines = [line.strip() for line in block.text.rsplit("\n", 2)[-2:]]
    one_a_line = all(line.rfind("<") == 0 for line in lines) and lines[0].endswith("invoke>")
    if any(piece.stray and not piece.stray.closing for piece in after):
        return False
    return (one_a_line or len(lines) == 1) and (not after or "\n" in after[0].text)
