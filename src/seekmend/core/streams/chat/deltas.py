"""Which call a Chat delta belongs to, when hosts reuse, omit or invent indices and ids."""

from typing import Any

from seekmend.core.streams import codes
from seekmend.core.streams.calls import Fragments
from seekmend.core.streams.chat.parts import arguments_in, new_call
from seekmend.core.streams.draft import Draft
from seekmend.core.streams.sse import object_in, text_in, well_formed
from seekmend.core.wire import Json, canonical

_MAX_NAME = 1024


class CallDeltas:
    """The calls of one choice."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        #: The latest call at each of the upstream's indices.
        self.by_index: dict[int | None, Fragments] = {}
        self._by_id: dict[str, Fragments] = {}
        self._last: Fragments | None = None

    def add(self, node: Json) -> Fragments | None:
        """The call that the delta is part of; None for a delta that says nothing."""
        draft = self._draft
        function = node.get("function") or object_in(node.get("custom"))
        id, name = text_in(node.get("id")), text_in(function.get("name"))
        text, position = arguments_in(node, draft), node.get("index")
        index = position if type(position) is int else _index_in_text(position)
        if function.get("arguments", "") is None:
            draft.notes.remark(codes.ARGUMENTS_NULL)
        call = self._last and self._continued(index, id, name, text)
        if call is None and not (id or name or text):
            draft.note_garbled("A call's delta is empty, and no call is open.")
            return None
        if call is None:
            call = new_call(node, draft)
        else:
            self._check_later_delta(call, node, function)
            call.id = call.id or id
            call.name = self._name_so_far(call, name) if name else call.name
        if call.id:
            self._by_id.setdefault(call.id, call)
        if type(position) is not int or draft.calls[position : position + 1] != [call]:
            draft.note_garbled(code=codes.INDEX_INVALID, mend="numbered the calls from 0")
        draft.notes.spend([text])
        if draft.done and call in draft.calls[: draft.done]:
            draft.note_garbled("A delta of a call came after the finish reason.")
        elif text:
            call.pieces.append(text)
        self.by_index[index] = self._last = call
        return call

    def _continued(self, index: int | None, id: str, name: str, text: str) -> Fragments | None:
        """The call that this delta goes on with; None if it opens one."""
        at_index = self.by_index.get(index) if index is not None else self._last
        if at_index and at_index is not self._last and not name:
            self._draft.notes.remark(codes.INTERLEAVED)
        if at_index and id in ("", at_index.id):
            # Parallel calls may share one index and have one id or none.
            return None if _opens_another(at_index, id, name, text) else at_index
        if id in self._by_id:
            # With a name at a new index, it is another call with the same id.
            return None if name and at_index is None else self._by_id[id]
        if at_index is None:
            # With no name at a new index, the host counts deltas instead of calls.
            return None if name or id or not self._lacks_end(self._last, text) else self._last
        if not at_index.id and not (name and at_index.name):
            return at_index
        # A new id means a new call, unless the host makes one up for every delta.
        goes_on = not name or (name == at_index.name and not _may_open(text))
        return at_index if goes_on and not (text.startswith("{") and at_index.is_whole) else None

    def _lacks_end(self, call: Fragments | None, text: str) -> bool:
        """Only with one call open is there a single reading."""
        if call is None or not all(each.is_whole for each in self._draft.calls if each is not call):
            return False
        return not (text.startswith("{") and call.is_whole)

    def _check_later_delta(self, call: Fragments, node: Json, function: Json) -> None:
        draft = self._draft
        if ("id" in node and not node["id"]) or ("name" in function and not function["name"]):
            draft.note_garbled(code=codes.BLANK_ID_OR_NAME, mend="sent the id and the name once")
        if node.get("id") or function.get("name"):
            draft.note_garbled("Later deltas of a call carry an id or a name.")

    def _name_so_far(self, call: Fragments, name: str) -> str:
        """A name may be repeated, come in pieces, or grow as snapshots do."""
        if call.name + name in (self._draft.notes.expected.tools or ()) and not call.pieces:
            return call.name + name
        return name if name.startswith(call.name) else (call.name + name)[:_MAX_NAME]


def _index_in_text(value: Any) -> int | None:
    return int(value) if type(value) is str and value.isdecimal() and len(value) < 9 else None


def _opens_another(call: Fragments, id: str, name: str, text: str) -> bool:
    if not (name and call.name and call.pieces and _may_open(text) and call.is_whole):
        return False
    if name != call.name or not (id or text):
        return True
    return not call.id and canonical(well_formed(text)) not in (None, canonical(call.text))


def _may_open(text: str) -> bool:
    return text.lstrip()[:1] in ("", "{")
