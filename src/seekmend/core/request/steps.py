"""Which result belongs to which call."""

from collections import deque
from itertools import pairwise

from msgspec import Struct

from seekmend.core.dialects.base import Dialect
from seekmend.core.findings import Finding
from seekmend.core.request.entry import ASSISTANT_SIDE, CallFacts, Entry
from seekmend.core.wire import Json

_CLIENT_SIDE = ("user", "result", "system")


class Result(Struct, eq=False):
    position: int
    #: Its place among the results of its entry.
    ordinal: int
    id: str | None
    #: The step that it directly follows, with only results between.
    near: "Step | None"
    #: All results of its entry, once one is decoded. They share this list.
    siblings: list[Json]
    slot: "Slot | None" = None
    #: The first result with the same id since the call.
    repeats: "Result | None" = None
    #: Another finding already accounts for it.
    explained: bool = False
    #: It was put after its call, alone or with its whole entry.
    taken: bool = False
    with_entry: bool = False


class Slot(Struct, eq=False):
    """A call, and the result that answers it."""

    position: int
    ordinal: int
    call: CallFacts
    id: str | None
    #: It repeats an earlier call of its step exactly.
    copy: bool
    result: Result | None = None
    removed: bool = False


class Step(Struct, eq=False):
    """The calls of one assistant turn."""

    head: Entry
    #: The position of its last call.
    last: int
    slots: list[Slot] = []
    nearby: list[Result] = []
    #: Nothing but results follows it.
    at_end: bool = False


class Settled(Struct, frozen=True):
    """The start of a history with its calls and results paired, which later requests take over."""

    #: How many entries it stands for.
    count: int
    mended: list[Entry]
    findings: list[Finding]
    #: Of its calls and results. A later entry with one of these reopens it.
    id_stems: frozenset[str]


NOTHING_SETTLED = Settled(0, [], [], frozenset())
#: Stands between an id and the number that makes it unique.
ID_SUFFIX = "_seekmend"
BLANK_ID_STEM = "call"


def id_stems(entries: list[Entry]) -> list[str]:
    ids = [call.id for entry in entries for call in entry.calls]
    ids += [call_id for entry in entries for call_id in entry.results]
    return [(call_id or BLANK_ID_STEM).partition(ID_SUFFIX)[0] for call_id in ids]


def opens_turn(entries: list[Entry], position: int) -> bool:
    return entries[position].role in ASSISTANT_SIDE and entries[position - 1].role in _CLIENT_SIDE


def stretches(entries: list[Entry]) -> list[list[Entry]]:
    """The history in runs of whole turns that share no id, so that each is mended alone."""
    starts = [0, *(at for at in range(1, len(entries)) if opens_turn(entries, at))]
    turns = [entries[start:end] for start, end in pairwise([*starts, len(entries)])]
    stems = [id_stems(turn) for turn in turns]
    last_use = {stem: at for at, used in enumerate(stems) for stem in used}
    runs: list[list[Entry]] = []
    reach = -1
    for at, turn in enumerate(turns):
        if at > reach:
            runs.append([])
        runs[-1] += turn
        reach = max([reach, *(last_use[stem] for stem in stems[at])])
    return runs


def is_paired(entries: list[Entry], dialect: Dialect) -> bool:
    """Whether the host accepts the order and the ids of calls and results."""
    spans, shared = dialect.turn_spans_items, dialect.results_share_item
    waiting: set[str | None] = set()
    seen: set[str | None] = {None, ""} if spans else {None}
    for entry in entries:
        if entry.results:
            for call_id in entry.results:
                if call_id in waiting:
                    waiting.remove(call_id)
                elif waiting or call_id is not None or not spans:
                    return False
            if shared and waiting:
                return False
        elif waiting and not (spans and (entry.calls or entry.role in ("other", "reference"))):
            return False
        for call in entry.calls:
            if call.id in seen or call.id in waiting:
                return False
            waiting.add(call.id)
            if spans:
                seen.add(call.id)
    return not waiting


def match(entries: list[Entry], dialect: Dialect) -> tuple[list[Step], dict[int, list[Result]]]:
    """The steps, and the results by the position of their entry."""
    steps: list[Step] = []
    results: dict[int, list[Result]] = {}
    # An id belongs to the latest step that used it: self-hosted servers reuse `call_0`.
    latest: dict[str | None, tuple[Step, deque[Slot], list[Result]]] = {}
    near: Step | None = None
    for position, entry in enumerate(entries):
        if entry.calls:
            if not (dialect.turn_spans_items and near and not near.nearby):
                near = Step(entry, position)
                steps.append(near)
                known = set()
            near.last = position
            for ordinal, call in enumerate(entry.calls):
                copy = bool(call.id) and (call.id, call.digest) in known
                known.add((call.id, call.digest))
                slot = Slot(position, ordinal, call, call.id, copy)
                near.slots.append(slot)
                key = call.id or None
                if key not in latest or latest[key][0] is not near:
                    latest[key] = (near, deque(), [])
                latest[key][1].append(slot)
            continue
        siblings: list[Json] = []
        for ordinal, call_id in enumerate(entry.results):
            result = Result(position, ordinal, call_id, near, siblings)
            results.setdefault(position, []).append(result)
            if near:
                near.nearby.append(result)
            step, unanswered, answers = latest.get(call_id or None, (None, deque(), []))
            if call_id or step is near or not near:
                result.repeats = answers[0] if answers else None
                answers.append(result)
                if unanswered:
                    _pair(unanswered.popleft(), result)
        passed_over = entry.role in ("other", "reference")
        if not passed_over and (entry.role != "result" or dialect.results_share_item):
            near = None
    if near:
        near.at_end = True
    _pair_leftovers(steps, results)
    return steps, results


def _pair(slot: Slot, result: Result) -> None:
    slot.result, result.slot = result, slot


def _pair_leftovers(steps: list[Step], results: dict[int, list[Result]]) -> None:
    """Pair a result that came ahead of its call, and by position where one side has no id."""
    early: dict[str | None, list[Result]] = {}
    for result in (each for group in results.values() for each in group):
        if result.id and not result.slot and not result.repeats:
            early.setdefault(result.id, []).append(result)
    for step in steps:
        for slot in step.slots:
            if not slot.result and not slot.copy and len(early.get(slot.id, ())) == 1:
                _pair(slot, early.pop(slot.id)[0])
    for step in steps:
        slots = [slot for slot in step.slots if not slot.result and not slot.copy]
        strays = [result for result in step.nearby if not result.slot]
        pairs = list(zip(slots, strays, strict=False))
        if len(slots) == len(strays) and not any(slot.id and result.id for slot, result in pairs):
            for slot, result in pairs:
                _pair(slot, result)
