"""What every kind of log is read into."""

from msgspec import Struct

from seekmend.core.findings import Finding
from seekmend.core.tracking.event import Event


class Step(Struct, gc=False):
    """One request with its outcome."""

    event: Event
    #: Of the request, from 1.
    line: int
    #: It is the first that the log has of its conversation.
    opens: bool
    #: What to report, each with its path in the log, such as `events[2].findings[0] tools[1]`.
    cited: list[tuple[str, Finding]]


class Counts(Struct):
    """Named as in the kit's report."""

    events: int = 0
    requests: int = 0
    responses: int = 0
    assistant_tool_call_messages: int = 0
    assistant_messages_with_reasoning_content: int = 0
