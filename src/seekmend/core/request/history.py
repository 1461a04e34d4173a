"""From a history's elements to entries: every item rule, in order, once for each element."""

from collections.abc import Callable

from seekmend.core.dialects.base import Role
from seekmend.core.findings import Finding
from seekmend.core.request.audit import Audit, Item, Setting
from seekmend.core.request.entry import Entry, describe
from seekmend.core.request.plain import plain_entry
from seekmend.core.request.recent import Known
from seekmend.core.request.view import Request
from seekmend.core.rules import (
    body,
    call_shape,
    content,
    ignored,
    images,
    leftover_markup,
    message_shape,
    optional_fields,
    roles,
    surrogates,
    tool_search,
)
from seekmend.core.wire import Piece, decode_bounded

ITEM_RULES: tuple[Callable[[Item], None], ...] = (
    roles.check_role,
    call_shape.check_call_list,
    content.check_content,
    message_shape.check_fields,
    optional_fields.check_item_options,
    call_shape.check_calls,
    message_shape.check_block_order,
    leftover_markup.check_leftover_markup,
    ignored.check_ignored_blocks,
    tool_search.check_found_tools,
    message_shape.check_husk,
)

#: Reported once a request, however many elements have them.
_ONCE = (ignored.IGNORED.name, images.MEDIA_UNSEEN.name)


def read_history(request: Request, known: Known | None, *, repaired: bool) -> None:
    """`repaired` says that the body had half an emoji."""
    setting, name = request.setting, request.dialect.name
    if known:
        request.as_given, request.notable = known.entries.copy(), known.notable.copy()
    entries, notable = request.as_given, request.notable
    for index, element in enumerate(request.elements.new, len(entries)):
        entry = plain_entry(name, element, index) or checked_entry(setting, element, index)
        if repaired:
            surrogates.note_replacement(request, entry)
        entries.append(entry)
        if entry.findings or entry.images or entry.mentions or entry.prefix:
            notable.append(entry)
    request.entries = _without_removed(request) if notable else entries.copy()
    if not request.entries:
        body.check_empty_history(request)


def _without_removed(request: Request) -> list[Entry]:
    """Take over the entries' findings, and leave out the entries that a rule removed."""
    findings: dict[object, Finding] = {}
    for entry in request.notable:
        for each in entry.findings:
            findings.setdefault(each.message if each.code in _ONCE else id(each), each)
    request.adopt(findings.values())
    return [entry for entry in request.as_given if entry.role != "gone"]


def checked_entry(setting: Setting, element: Piece, index: int) -> Entry:
    value, path = decode_bounded(element), f"{setting.dialect.history}[{index}]"
    if type(value) is not dict or not value:
        audit = Audit(setting, path)
        role: Role = "gone" if roles.check_element(audit, value) else "other"
        return Entry(role, index, findings=tuple(audit.findings))
    item = Item(setting, path, value)
    for rule in ITEM_RULES:
        rule(item)
    if item.value:
        entry = describe(setting, item.value, index, rewritten=item.changed)
    else:
        entry = Entry("gone", index)
    entry.findings = tuple(item.findings)
    return entry
