"""Tool-call markup that an earlier reply leaked, still in the history."""

from seekmend.core import dsml
from seekmend.core.findings import Code
from seekmend.core.request.audit import Item
from seekmend.core.request.entry import item_texts

DSML_IN_HISTORY = Code(
    "DSML_IN_HISTORY",
    "warning",
    "model",
    "An earlier reply holds tool-call markup as text.",
    "That call never ran, and the model tends to imitate the markup in later turns. The history "
    "is accepted, so it is left as it is.",
    "Remove that reply from the conversation, and use the proxy, which recovers such calls.",
)


def check_leftover_markup(item: Item) -> None:
    if item.value.get("role") == "assistant" and any(
        map(dsml.find_markup, item_texts(item.dialect, item.value))
    ):
        item.report(DSML_IN_HISTORY, ".content")
