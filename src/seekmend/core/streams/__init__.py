"""The reply rules, for whole and streamed replies in all three dialects.

A dialect's reader puts what arrives into a `Draft`, which knows no dialect and holds the rules:
`channels` holds back what may be DSML, and at the finish `calls` and `arguments` settle each call.
The resulting `Ending` says what the reader must write differently, which is usually nothing.
In a stream, events wait in the `Outbox` until then, and `runs` reads most without decoding them.
docs/replies.md has the policy.
"""

from seekmend.core.options import DialectName
from seekmend.core.streams.chat.sound import sound_reply
from seekmend.core.streams.chat.stream import ChatStream
from seekmend.core.streams.chat.whole import WholeChat
from seekmend.core.streams.codes import CODES
from seekmend.core.streams.messages.stream import MessagesStream
from seekmend.core.streams.messages.whole import WholeMessage
from seekmend.core.streams.reply import Expected, Reply
from seekmend.core.streams.responses.stream import ResponsesStream
from seekmend.core.streams.responses.whole import WholeResponse
from seekmend.core.streams.stream import ReplyStream
from seekmend.core.streams.whole import OK, WholeReply

__all__ = ["CODES", "STREAMS", "WHOLES", "ReplyStream", "mend_whole", "open_stream"]

STREAMS: dict[DialectName, type[ReplyStream]] = {
    "chat": ChatStream,
    "messages": MessagesStream,
    "responses": ResponsesStream,
}
WHOLES: dict[DialectName, type[WholeReply]] = {
    "chat": WholeChat,
    "messages": WholeMessage,
    "responses": WholeResponse,
}


def open_stream(dialect: DialectName, expected: Expected) -> ReplyStream:
    return STREAMS[dialect](expected)


def mend_whole(dialect: DialectName, body: bytes, expected: Expected) -> tuple[int, bytes, Reply]:
    """The status and body to send for a reply of status 200: `body` itself if nothing changed."""
    if dialect == "chat" and (reply := sound_reply(body, expected)):
        return OK, body, reply
    return WHOLES[dialect](expected).mend(body)
