"""Every call is followed at once by its one result, and every result follows its call."""

from itertools import groupby, pairwise

from seekmend.core.findings import Code
from seekmend.core.request.entry import Entry
from seekmend.core.request.steps import (
    NOTHING_SETTLED,
    Result,
    Settled,
    Step,
    id_stems,
    is_paired,
    match,
    opens_turn,
    stretches,
)
from seekmend.core.request.view import Request
from seekmend.core.rules.call_ids import settle_ids
from seekmend.core.wire import Json, as_text
from seekmend.core.wording import counted

STAND_IN = "[No result was recorded for this tool call. It may or may not have run.]"

INCOMPLETE = Code(
    "TOOL_RESULTS_INCOMPLETE",
    "error",
    "client",
    "A tool call is not followed at once by its result.",
    "An interrupt, compaction or a hook's note has come between a call and its result. DeepSeek "
    "pairs them by position and refuses every later request. A result that stands elsewhere is "
    "moved to its call. A call that has none gets a stand-in that says no result was recorded.",
    "Append each result before anything else, also when a call is cancelled.",
    (
        r"must be followed by tool messages",
        r"ids were found without `tool_result` blocks",
        r"No tool output found for tool call",
    ),
)
PENDING = Code(
    "TOOL_RESULTS_PENDING",
    "error",
    "client",
    "The history ends with a call that has no result.",
    "DeepSeek does not answer while a call is open. It gets a stand-in that says no result was "
    "recorded.",
    "Run the tool and append its result before asking again.",
)
ORPHAN = Code(
    "TOOL_RESULT_ORPHAN",
    "error",
    "client",
    "A tool result answers no open call.",
    "Compaction removed the call and kept its result, or the call was answered twice. The result "
    "may be the only copy of what the tool said, so it is kept as labelled text. An exact copy "
    "of an earlier result is removed.",
    "Keep or drop a call and its result together.",
    (
        r"must be a response to a preceding message with 'tool_calls'",
        r"found in `tool_result` blocks",
        r"No tool call found for tool output",
        r"Duplicate tool output for call_id",
        r"each tool_use must have a single result",
    ),
)


def check_pairing(request: Request, earlier: Settled, lasting: int) -> Settled:
    """Returns what is settled of the first `lasting` elements, for the next request."""
    entries = request.entries
    if not lasting:
        request.entries = _mended(request, entries)
        return NOTHING_SETTLED
    if not _continues(earlier, entries):
        earlier = NOTHING_SETTLED
    request.adopt(earlier.findings)
    cut = len(entries) - 1
    while cut > earlier.count and not (entries[cut].index < lasting and opens_turn(entries, cut)):
        cut -= 1
    stems = id_stems(entries[earlier.count : cut])
    if cut > earlier.count and set(id_stems(entries[cut:])).isdisjoint(stems):
        before = len(request.findings)
        mended = earlier.mended + _mended(request, entries[earlier.count : cut], final=False)
        findings = earlier.findings + request.findings[before:]
        earlier = Settled(cut, mended, findings, earlier.id_stems.union(stems))
    request.entries = earlier.mended + _mended(request, entries[earlier.count :])
    return earlier


def _continues(earlier: Settled, entries: list[Entry]) -> bool:
    return (
        0 < earlier.count < len(entries)
        and opens_turn(entries, earlier.count)
        and earlier.id_stems.isdisjoint(id_stems(entries[earlier.count :]))
    )


def _mended(request: Request, entries: list[Entry], final: bool = True) -> list[Entry]:
    """`final` says that nothing follows these entries."""
    if is_paired(entries, request.dialect):
        return entries
    mended: list[Entry] = []
    runs = stretches(entries)
    for run in runs:
        paired = is_paired(run, request.dialect)
        mended += run if paired else _paired(request, run, final and run is runs[-1])
    return mended


def _paired(request: Request, run: list[Entry], final: bool) -> list[Entry]:
    # The helpers below, and `settle_ids`, find entries by their position in `request.entries`.
    request.entries = run
    if request.dialect.turn_spans_items:
        request.entries = _calls_last(request)
    entries = request.entries
    steps, results = match(entries, request.dialect)
    if steps and not final:
        steps[-1].at_end = False
    settle_ids(request, steps)
    after: dict[int, list[Entry]] = {}
    for step in steps:
        if _gathers(request, step):
            after[step.last] = _answers(request, step)
    mended: list[Entry] = []
    for position, entry in enumerate(entries):
        if position in results:
            mended += _left_behind(request, entry, results[position])
        elif entry.role != "gone":
            mended.append(entry)
        mended += after.get(position, ())
    return mended


def _calls_last(request: Request) -> list[Entry]:
    """Text or reasoning amid the calls of one reply goes ahead of them, so the turn stays one."""
    runs = [
        list(run)
        for _, run in groupby(
            request.entries, lambda each: each.role in ("assistant", "reasoning", "search")
        )
    ]
    for run, following in pairwise(runs):
        answered = {call_id for entry in following for call_id in entry.results}
        called = [
            at for at, entry in enumerate(run) if entry.calls and entry.calls[0].id in answered
        ]
        tail = run[called[0] :] if called else []
        if not all(entry.calls for entry in tail) and request.mends(
            INCOMPLETE, request.where(tail[0]), "moved the assistant's text ahead of its calls"
        ):
            run[called[0] :] = sorted(tail, key=lambda entry: bool(entry.calls))
    return [entry for run in runs for entry in run]


def _gathers(request: Request, step: Step) -> bool:
    """Report what is wrong with the step's results, and say whether they are put in place."""
    unanswered = sum(slot.result is None for slot in step.slots)
    displaced = sum(slot.result is not None and slot.result.near is not step for slot in step.slots)
    mends = [f"moved {counted(displaced, 'result')} to the call"] * bool(displaced)
    mends += [f"added {counted(unanswered, 'stand-in result')}"] * bool(unanswered)
    if not mends:
        return True
    # Where a result with a wrong id stands in the place of the missing one, the cause is one.
    strays = [result for result in step.nearby if result.slot is None] if unanswered else []
    mends += ["kept the result with an unknown id as labelled text"] * bool(strays)
    code = PENDING if step.at_end and not displaced and not strays else INCOMPLETE
    mended = request.mends(code, request.where(step.head), " and ".join(mends))
    for result in strays:
        result.explained = mended
    return mended


def _answers(request: Request, step: Step) -> list[Entry]:
    dialect, entries = request.dialect, request.entries
    found = sorted(
        (slot.result for slot in step.slots if slot.result), key=lambda each: each.position
    )
    for result in found:
        result.taken = True
    stand_ins = [
        dialect.result(slot.id, STAND_IN, slot.call.custom)
        for slot in step.slots
        if slot.result is None
    ]
    positions = list(dict.fromkeys(result.position for result in found))
    sources = [entries[position] for position in positions]
    intact = all(result.slot and result.id == result.slot.id for result in found)
    if dialect.results_share_item:
        intact = intact and not stand_ins and len(sources) == 1
        intact = intact and len(sources[0].results) == len(found)
        intact = intact and (sources[0].role == "result" or positions == [step.last + 1])
    if intact:
        for result in found:
            result.with_entry = True
        return sources + [request.entry(node, step.head.index) for node in stand_ins]
    nodes = [
        _node(request, result) | {dialect.result_id: result.slot and result.slot.id}
        for result in found
    ]
    index = sources[0].index if sources else step.head.index
    return [request.entry(item, index) for item in dialect.result_items(nodes + stand_ins)]


def _node(request: Request, result: Result) -> Json:
    """The result itself. Its whole entry is decoded once, however many results that holds."""
    if not result.siblings:
        item = request.item(request.entries[result.position])
        result.siblings += [place.node for place in request.dialect.results(item)]
    return result.siblings[result.ordinal]


def _left_behind(request: Request, entry: Entry, results: list[Result]) -> list[Entry]:
    """What stays where this entry stood, once its results have gone to their calls."""
    if results[0].with_entry:
        return []
    dialect = request.dialect
    staying: list[Json] = []
    labelled: list[Json] = []
    for result in results:
        if result.taken:
            continue
        node = _node(request, result)
        content = node.get(dialect.result_content, node.get("tools"))
        path = request.where(entry)
        if result.slot or (dialect.turn_spans_items and _stands_alone(result)):
            staying.append(node)
        elif result.repeats and _node(request, result.repeats) == node:
            if not (result.explained or request.mends(ORPHAN, path, "removed the exact copy")):
                staying.append(node)
        elif result.explained or request.mends(ORPHAN, path, "kept it as labelled text"):
            labelled.append(_as_text(request, result.id, content))
        else:
            staying.append(node)
    if len(staying) == len(results):
        return [entry]
    items = (dialect.result_items(staying) if staying else []) + labelled
    if rest := dialect.without_results(request.item(entry)):
        items.append(rest)
    return [request.entry(item, entry.index) for item in items]


def _stands_alone(result: Result) -> bool:
    """Responses takes an output with no id, once every call before it is answered."""
    nearby = reversed(result.near.nearby if result.near else ())
    last_answer = next((each.position for each in nearby if each.slot), -1)
    return result.id is None and result.position > last_answer


def _as_text(request: Request, call_id: str | None, content: object) -> Json:
    dialect = request.dialect
    label = f"[Output of a tool, not from the user. No open call has its id {call_id!r}.]"
    if not isinstance(content, list):
        return dialect.message("user", f"{label}\n{'' if content is None else as_text(content)}")
    known = (dialect.text_type, dialect.image_type, "file", "input_file", "document")
    parts = [
        part
        if isinstance(part, dict) and part.get("type") in known
        else dialect.text(as_text(part))
        for part in content
    ]
    return dialect.message("user", [dialect.text(label), *parts])
