"""Tools that are loaded late, and the history's references to them."""

from seekmend.core.dialects.base import objects_in
from seekmend.core.findings import Code
from seekmend.core.request.audit import Item
from seekmend.core.request.entry import Entry
from seekmend.core.request.tools import ToolList
from seekmend.core.request.view import Request
from seekmend.core.rules.tool_names import NAME_DUPLICATE
from seekmend.core.schema.loose import mend_schema

REFERENCE_UNKNOWN = Code(
    "TOOL_REFERENCE_UNKNOWN",
    "error",
    "client",
    "The history refers to a tool that the request no longer declares.",
    "A tool search leaves references in the history, and DeepSeek refuses every later request "
    "once such a tool is gone, as when its MCP server is switched off. The reference becomes the "
    "tool's name as text, which is how the model is shown it anyway.",
    "Declare the tool again, or start a new conversation.",
    (r"tool reference '.*' not found in available tools", r"references unknown tool"),
    official_only=True,
)
ALL_DEFERRED = Code(
    "TOOLS_ALL_DEFERRED",
    "error",
    "client",
    "Every tool is marked `defer_loading`.",
    "The model would see no tool with which to load the others. The marks are removed, so it "
    "sees them all.",
    "Leave `defer_loading` off the search tool.",
    (r"All tools cannot be deferred",),
    official_only=True,
)


def check_deferred(tools: ToolList) -> None:
    nodes = [function.node for function in tools.functions]
    applies = tools.dialect.name == "messages" and not tools.setting.pro
    deferred = applies and nodes and all(node.get("defer_loading") is True for node in nodes)
    if deferred and tools.mends(ALL_DEFERRED, "", "removed the marks"):
        for node in nodes:
            del node["defer_loading"]


def check_found_tools(item: Item) -> None:
    """Responses declares what a search found inside the history. Pro passes over it."""
    if item.value.get("type") != "tool_search_output" or item.setting.pro:
        return
    for index, tool in objects_in(item.value.get("tools")):
        for place in item.dialect.functions(tool) or ():
            path = f"{item.path}.tools[{index}]{place.path}.parameters"
            schema, findings = mend_schema(
                place.node.get("parameters"), path, ignore=item.setting.off
            )
            if item.adopt(findings):
                place.node["parameters"] = schema


def check_mentions(request: Request) -> None:
    dialect = request.dialect
    if not any(entry.mentions for entry in request.notable):
        return
    positions = [at for at, entry in enumerate(request.entries) if entry.mentions]
    declared = {tool.name for tool in request.tools.declared.values() if not tool.namespace}
    edit = _without_repeats if dialect.turn_spans_items else _without_strangers
    for at in positions:
        request.entries[at] = edit(request, request.entries[at], declared)


def _without_strangers(request: Request, entry: Entry, declared: set[str]) -> Entry:
    unknown = [name for name in entry.mentions if name not in declared]
    if not unknown or not request.mends(
        REFERENCE_UNKNOWN, request.where(entry), "made it text", subject=unknown[0]
    ):
        return entry
    item = request.item(entry)
    for mention in request.dialect.tool_mentions(item):
        if mention.name not in declared:
            text = request.dialect.text(mention.name)
            mention.block.clear()
            mention.block.update(text)
    return request.entry(item, entry.index)


def _without_repeats(request: Request, entry: Entry, declared: set[str]) -> Entry:
    """A second search can find the same tool again."""
    repeats = declared.intersection(entry.mentions)
    declared.update(entry.mentions)
    if not repeats or request.setting.pro or request.choice.mode == "none":
        return entry
    mend = "left out the tool that was declared before"
    if not request.mends(NAME_DUPLICATE, request.where(entry), mend, subject=min(repeats)):
        return entry
    item = request.item(entry)
    gone = [each.block for each in request.dialect.tool_mentions(item) if each.name in repeats]
    item["tools"] = [tool for tool in item["tools"] if tool not in gone]
    return request.entry(item, entry.index)
