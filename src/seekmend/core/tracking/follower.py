"""Placing each request in its conversation. The same for live traffic and for a log."""

from collections.abc import Callable, Hashable

from msgspec import Struct

from seekmend.core.findings import Finding
from seekmend.core.tracking.difference import first_difference, head_difference
from seekmend.core.tracking.kinship import is_branch, is_side_request, leads_to, nearest, same_head
from seekmend.core.tracking.outline import Part
from seekmend.core.tracking.shelf import Shelf
from seekmend.core.tracking.verdict import Judge
from seekmend.core.tracking.visit import Conversation, Visit

#: A conversation needs two: its last request, and the one before for a sibling of that.
MAX_VISITS = 1024
MAX_PARTS = 120_000


class Placed(Struct, gc=False):
    conversation: Conversation
    #: The request most like it, which a side request has in another conversation.
    kin: Visit | None = None
    finding: Finding | None = None
    lost: int = 0


class Follower:
    def __init__(self) -> None:
        self._visits: Shelf[Visit] = Shelf(MAX_VISITS, MAX_PARTS)
        self._unread: Shelf[Conversation] = Shelf(256)
        self._judge = Judge()
        self._twins = 0

    def place(self, new: Visit, name: Callable[[], str]) -> Placed:
        """`name` gives the id, should it open a conversation."""
        outline = new.outline
        old = self._visits.get(_key(new.scope, outline.answers, outline.parts, outline.last_turn))
        if (
            old
            and old.conversation
            and (outline.answers or not old.served)
            and leads_to(old.outline, outline)
            and same_head(old.outline, outline)
        ):
            placed = Placed(old.conversation, old)
            if new.usage and old.served:
                placed.finding, placed.lost = self._judge.verdict(old, new, None, True)
        else:
            # A first request is nobody's continuation, unless a summary follows its opening.
            may_continue = outline.answers or outline.length > 1
            old = nearest(new, self._visits.newest_first()) if may_continue else None
            placed = self._compare(old, new, name) if old else Placed(Conversation(name()))
        conversation = new.conversation = placed.conversation
        new.turn = conversation.turns = conversation.turns + 1
        self._keep(new, old if old and old.conversation is conversation else None)
        return placed

    def unread(self, key: Hashable, name: Callable[[], str]) -> Placed:
        """Requests whose history is not read count as one conversation for each key."""
        conversation = self._unread.get(key) or Conversation(name())
        self._unread.put(key, conversation)
        conversation.turns += 1
        return Placed(conversation)

    def _compare(self, old: Visit, new: Visit, name: Callable[[], str]) -> Placed:
        before, now = old.outline, new.outline
        if old.conversation is None or is_side_request(before, now):
            return Placed(Conversation(name()), old)
        branch = is_branch(before, now)
        if not branch:
            difference = first_difference(before, now)
        elif old.parent and not head_difference(old.parent.outline, now):
            difference = None  # it is the other branch that strayed
        else:
            difference = head_difference(before, now)
        # Requests that share only turns which nobody saw answered share a few-shot example.
        is_example = branch and old.turn == 1 and old.served
        placed = Placed(Conversation(name()) if is_example else old.conversation, old)
        if old.served and new.served:
            placed.finding, placed.lost = self._judge.verdict(old, new, difference, not branch)
        return placed

    def _keep(self, new: Visit, parent: Visit | None) -> None:
        if parent and parent.served and not new.served:
            return  # the cache is as the parent left it
        if parent and parent.parent:
            self._visits.drop(parent.parent.key, parent.parent)
            parent.parent = None
        if parent and not parent.served:
            self._visits.drop(parent.key, parent)
        outline = new.outline
        new.parent = parent
        new.key = _key(new.scope, new.reply, outline.parts, outline.length)
        if twin := self._visits.put(new.key, new, outline.weight()):
            # The same prompt and reply under another system prompt, say. It can still be found.
            self._twins += 1
            twin.key = self._twins
            self._visits.put(twin.key, twin, twin.outline.weight())


def _key(scope: bytes, reply: bytes, history: list[Part], end: int) -> Hashable:
    """The same for a request and for the next one, which holds its history and its reply."""
    return scope, reply, end, history[end - 1].digest if end else b""
