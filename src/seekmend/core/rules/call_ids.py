"""Call ids that are missing or used twice."""

from collections import Counter
from itertools import count, groupby

from seekmend.core.findings import Code
from seekmend.core.request.entry import Entry
from seekmend.core.request.steps import BLANK_ID_STEM, ID_SUFFIX, Slot, Step
from seekmend.core.request.view import Request

ID_MISSING = Code(
    "TOOL_CALL_ID_MISSING",
    "error",
    "client",
    "The call has no id.",
    "Some clients lose ids while assembling a stream. The call and the result in the same "
    "position get one id, the same on every request.",
    "Keep the id from the call's first stream event; later events leave it blank.",
    (r"call_id': empty string", r"missing field `(id|call_id)`", r"'tool_call_id' of  in message"),
)
ID_DUPLICATE = Code(
    "TOOL_CALL_ID_DUPLICATE",
    "error",
    "client",
    "Two calls have the same id.",
    "Chat and Messages want ids unique within a message, and Responses within the request. An "
    "exact copy of a call in the same turn is removed. A different call keeps its result and "
    "gets a suffix, the same on every request. The first use of an id is never changed.",
    "Do not replay a call, and do not reuse ids.",
    (r"Duplicate value for 'tool_call_id'", r"ids must be unique", r"Duplicate 'call_id'"),
)
RESULT_ID_MISSING = Code(
    "TOOL_RESULT_ID_MISSING",
    "error",
    "client",
    "The tool result has no call id.",
    "It gets the id of the unanswered call in the same position, if the numbers of both agree. "
    "Otherwise it is kept as labelled text.",
    "Copy the call's id into its result.",
    (r"missing field `tool_(call|use)_id`",),
)


def settle_ids(request: Request, steps: list[Step]) -> None:
    """Give every slot its final id, and edit the calls to match."""
    everywhere = request.dialect.turn_spans_items
    used: set[str | None] = set()
    suffixes: Counter[str] = Counter()
    for step in steps:
        if not everywhere:
            used = set()
            suffixes.clear()
        edited = [slot for slot in step.slots if _settle(request, slot, used, suffixes)]
        for position, slots in groupby(edited, lambda slot: slot.position):
            request.entries[position] = _edited(request, request.entries[position], list(slots))
        step.slots = [slot for slot in step.slots if not slot.removed]


def _settle(request: Request, slot: Slot, used: set[str | None], suffixes: Counter[str]) -> bool:
    given, result = slot.call.id, slot.result
    blank = given is None or (given == "" and (request.dialect.turn_spans_items or "" in used))
    blank = blank or (given == "" and result is not None and bool(result.id))
    if not blank and given not in used:
        used.add(given)
        if result and result.id != given:
            path = request.where(request.entries[result.position])
            if not request.mends(RESULT_ID_MISSING, path, "gave it its call's id"):
                slot.id = result.id
        return False
    path = request.where(request.entries[slot.position])
    if slot.copy:
        slot.removed = request.mends(ID_DUPLICATE, path, "removed the exact copy")
        if slot.removed and result:
            result.slot, result.explained = None, True
        return slot.removed
    if not request.mends(ID_MISSING if blank else ID_DUPLICATE, path, "gave it an id of its own"):
        return False
    stem = given or BLANK_ID_STEM
    fresh = (f"{stem}{ID_SUFFIX}{number}" for number in count(suffixes[stem] + 1))
    suffixes[stem] += 1
    wanted = result.id if blank and result else None
    slot.id = wanted if wanted and wanted not in used else next(c for c in fresh if c not in used)
    used.add(slot.id)
    return True


def _edited(request: Request, entry: Entry, slots: list[Slot]) -> Entry:
    item = request.item(entry)
    calls = request.dialect.calls(item)
    for slot in slots:
        calls[slot.ordinal].node[request.dialect.call_id] = slot.id
    if removed := {id(calls[slot.ordinal].node) for slot in slots if slot.removed}:
        request.dialect.remove_calls(item, removed)
    return request.entry(item, entry.index) if item else Entry("gone", entry.index)
