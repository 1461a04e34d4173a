"""Putting remembered reasoning back into a history, and rescuing one that has none."""

from msgspec import Raw
from msgspec.structs import replace

from seekmend.core.reasoning.call_ids import is_deepseeks
from seekmend.core.reasoning.lately import Lately
from seekmend.core.reasoning.memory import FILL, TRIM, Memory, pack, unpack
from seekmend.core.reasoning.thread import NOTHING_DONE, Done, PastTurn, Thread, identify
from seekmend.core.request.entry import ASSISTANT_SIDE, CallFacts, Entry, call_digest, said_digest
from seekmend.core.request.view import Request
from seekmend.core.rules import reasoning as rule
from seekmend.core.streams.reply import Turn
from seekmend.core.wire import Json, digest, encode

#: Keys, and the value to keep under them.
Write = tuple[list[bytes], bytes]

_OFFICIAL_FIELD = "reasoning_content"
_ANY_FIELD = (_OFFICIAL_FIELD, "reasoning", "reasoning_details")


class Restorer:
    __slots__ = ("_asked", "filled", "request", "restored", "thinking", "thread")

    def __init__(self, request: Request, thread: Thread) -> None:
        self.request = request
        self.thread = thread
        #: Whether the host wants reasoning. The request says so, unless a refusal shows otherwise.
        self.thinking = request.thinking
        self._asked: list[PastTurn] = []
        #: The turns that `entries` gave their true reasoning, and those it gave a blank.
        self.restored: list[PastTurn] = []
        self.filled: list[PastTurn] = []

    def wanted(self, now: float, lately: Lately | None = None) -> list[bytes]:
        """The keys to look up."""
        self._asked, keys = [], []
        thread = self.thread
        if thread.done.fresh_until <= now:
            thread.done = NOTHING_DONE
        for turn in thread.turns[thread.done.turns :]:
            stale = turn.fresh_until <= now and (self.thinking or turn.references)
            if stale and not (lately and lately.recall(turn, now)):
                self._asked.append(turn)
                keys += [turn.keys.anchored, turn.keys.exact, turn.note_key]
        return keys

    def learn(self, found: dict[bytes, bytes], fresh_until: float, *, behind: bool = False) -> bool:
        """Returns whether a match was passed over because the store is `behind`."""
        doubted = False
        for turn in self._asked:
            certain = found.get(turn.keys.anchored)
            if behind and turn.fresh_until and not certain:
                continue  # what the store was once certain of still holds
            value = certain or found.get(turn.keys.exact)
            if value and not certain and any(map(is_deepseeks, turn.calls)):
                value = None  # no client rewrote these ids, so that was another reply
            if value and behind and not (certain and turn.keys.unique):
                value, doubted = None, True  # a reply that the store lacks could fit as well
            turn.memory = unpack(value) if value else None
            turn.note = found.get(turn.note_key, b"")
            # Any other answer can change: a later reply may make the turn ambiguous.
            turn.fresh_until = fresh_until if certain and turn.keys.unique else 0.0
        return doubted

    def entries(self) -> list[Entry]:
        """The history with all that is known put back."""
        request, thread = self.request, self.thread
        if not thread.turns:
            return request.entries
        source, thinking, off = request.entries, self.thinking, request.setting.off
        may_restore, may_fill = rule.RESTORED.name not in off, rule.MISSING.name not in off
        done = thread.done if thinking else NOTHING_DONE
        first = 0
        for after, turn in enumerate(thread.turns[done.turns :], done.turns + 1):
            if turn.note == TRIM:
                first, done = after, NOTHING_DONE
        entries, restored, position = done.entries.copy(), done.restored.copy(), done.position
        filled: list[PastTurn] = []
        count, until, weight = done.turns, done.fresh_until, done.weight
        last = len(thread.turns) - 1
        for at, turn in enumerate(thread.turns[count:], count):
            if at == last == count and thinking and not first:  # the next request reads it anew
                done = Done(count, position, entries.copy(), restored.copy(), until, weight)
            if not (thinking or turn.references):
                continue
            memory = turn.memory if may_restore and at >= first else None
            known = (memory, turn.note if may_fill else b"")
            if turn.sent_for != known:
                turn.sent, turn.restored = self._rebuilt(turn, *known)
                turn.sent_for = known
            if turn.sent:
                entries += source[position : turn.start]
                entries += turn.sent
                position = turn.end
                (restored if turn.restored else filled).append(turn)
            if at == count and turn.fresh_until and not turn.note:
                count, until, weight = at + 1, min(until, turn.fresh_until), weight + turn.size()
        thread.done, self.restored, self.filled = done, restored, filled
        return entries + source[position:]

    def unresolved(self) -> list[Entry]:
        """The references that stand for something which the store does not have."""
        return [
            entry
            for turn in self.thread.turns
            for entry in turn.references
            if not (turn.memory and turn.memory.tag == entry.reference)
        ]

    def lacking(self) -> list[PastTurn]:
        if len(self.restored) + len(self.filled) == len(self.thread.turns):
            return []
        return [turn for turn in rule.lacking(self.request, self.thread) if not turn.sent]

    def refused(self) -> list[PastTurn]:
        """The turns that a pass-back refusal may be about. Another host's rule is not known."""
        turns = self.lacking() if self.request.setting.profile.official else []
        return turns or rule.open_turns(self.request, self.thread)

    def fill(self, blank: str, turns: list[PastTurn]) -> Write:
        """Send the emptiest reasoning where these turns have none, now and later."""
        return self._noted([turn for turn in turns if turn.note != TRIM], FILL + blank.encode())

    def trim(self) -> Write:
        """After an overflow: stop restoring the turns before the last user message."""
        closed = set(self.thread.turns[: self.thread.closed])
        return self._noted([turn for turn in self.restored if turn in closed][-1:], TRIM)

    def remember(self, turn: Turn, lately: Lately | None = None) -> Write:
        """What to store for the reply, so that the next request finds it."""
        calls = [
            CallFacts(call.id, call.name, call_digest(call.name, call.arguments))
            for call in turn.calls
        ]
        keys, _ = identify(self.thread.scope, self.thread.end, said_digest(turn.text), calls)
        text = turn.reasoning
        if text is None and self.request.silenced:
            text = ""  # the next request thinks again, and needs something here
        memory = Memory(text, turn.reasoning_field, turn.reasoning_tag)
        if lately:
            lately.keep(keys, memory)
        return [keys.anchored, keys.exact], pack(memory)

    def _noted(self, turns: list[PastTurn], note: bytes) -> Write:
        self.thread.done = NOTHING_DONE
        for turn in turns:
            # It holds for later requests only if it gets into the store, so they have to look.
            turn.note, turn.fresh_until = note, 0.0
        return [turn.note_key for turn in turns], note

    def _rebuilt(
        self, turn: PastTurn, memory: Memory | None, note: bytes
    ) -> tuple[list[Entry] | None, bool]:
        """The entries to send in the turn's place, and whether they hold its true reasoning."""
        request = self.request
        blank = note[len(FILL) :].decode() if note.startswith(FILL) else None
        text = memory.text if memory else None
        if not text and (blank or request.dialect.blank_reasoning):
            text = None
        if memory and text is not None and self._is_in_place(turn, memory, digest(text)):
            text = None
        if text is None and blank is None:
            return None, False
        entries = request.entries[turn.start : turn.end]
        tag = memory.tag if memory else ""
        if request.dialect.turn_spans_items:
            holders = [each for each in entries if each.role == "reasoning" or each.reference]
            holders = [each for each in holders if each.reference in ("", tag)]
        else:
            holders = entries
        items = [request.item(entry) for entry in holders if not entry.reference]
        own = self._own_reasoning(items, _ANY_FIELD)
        fields: tuple[str, ...] = (_OFFICIAL_FIELD,)
        restored = text is not None and self._may_replace(turn, own or "", text)
        in_field = self._own_reasoning(items, fields) if blank is not None else None
        if memory and text is not None and restored:
            fields = self._fields(memory, refused=blank is not None)
        elif blank is not None and (in_field is None or (blank and not in_field)):
            text = own or blank  # the client's own text, if it stands where the host does not look
        else:
            return None, False
        item = items[0] if items else {}
        request.dialect.set_reasoning(item, text, tag, fields)
        if request.dialect.turn_spans_items:
            holder = request.entry(item, entries[0].index)
        else:  # nothing else about the message has changed
            encoded = Raw(encode(item))
            holder = replace(entries[0], reasoning=digest(text), rewritten=encoded, shown=None)
        others = [] if holders is entries else [each for each in entries if each not in holders]
        turn.weight += len(holder.rewritten or b"")
        return [holder, *others], restored

    def _may_replace(self, turn: PastTurn, own: str, text: str) -> bool:
        """Whether what the client sent is only a blank or a fragment of the true text."""
        if not own.strip():
            return bool(text or not own)
        # A reply that thought again after speaking comes back as two turns, each with its share.
        follows = turn.start and self.request.entries[turn.start - 1].role in ASSISTANT_SIDE
        return not follows and len(own) <= len(text) and own.strip() in text

    def _is_in_place(self, turn: PastTurn, memory: Memory, text: bytes) -> bool:
        """Whether the client sent this very text, and not under a name that the host ignores."""
        request = self.request
        if turn.reasoning != text or request.setting.profile.official or not memory.field:
            return turn.reasoning == text
        item = request.item(request.entries[turn.start])
        return item.get(memory.field) is not None or bool(item.get("reasoning_details"))

    def _own_reasoning(self, items: list[Json], fields: tuple[str, ...]) -> str | None:
        found = [self.request.dialect.reasoning(item, fields) for item in items]
        texts = [text for text in found if text is not None]
        return "\n".join(texts) if texts else None

    def _fields(self, memory: Memory, refused: bool) -> tuple[str, ...]:
        """A host reads the field that it writes. A relay may hand the request on to DeepSeek."""
        profile = self.request.setting.profile
        if profile.official or memory.field in ("", _OFFICIAL_FIELD):
            return (_OFFICIAL_FIELD,)
        return ("reasoning", _OFFICIAL_FIELD) if refused or profile.forwards else ("reasoning",)
