"""The plugin's child process: a JSON line in, and a line out with the same `id`.

    {op: "open", stream, request}  ->  result: null
    {op: "chunk", stream, chunk}   ->  result: {out, held, notes}
    {op: "tool", name, args}       ->  result: the report
    {op: "forget", stream}             no answer

With an empty `out` the chunk joins those held; otherwise `held` is all that still waits. So the
shim can always finish a stream alone.
"""

import json
import threading
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

import msgspec

from seekmend.core.dsml.codes import headline
from seekmend.core.errors import InputError
from seekmend.core.findings import Finding
from seekmend.integrations.dsh.stream import Request, Stream

Message = dict[str, Any]


class Bridge:
    def __init__(self, answers: BinaryIO) -> None:
        self._answers = answers
        self._writing = threading.Lock()
        self._streams: dict[int, Stream] = {}

    def serve(self, lines: Iterable[bytes]) -> None:
        # json and not msgspec: a delta may end in half a surrogate pair.
        for message in map(json.loads, lines):
            if message["op"] == "chunk":
                self._answer(self._feed, message)
            elif message["op"] == "open":
                self._answer(self._open, message)
            elif message["op"] == "tool":  # On a thread, so that no stream waits for it.
                threading.Thread(target=self._answer, args=(_run_tool, message)).start()
            else:
                self._streams.pop(message["stream"], None)

    def _open(self, message: Message) -> None:
        self._streams[message["stream"]] = Stream(msgspec.convert(message["request"], Request))

    def _feed(self, message: Message) -> Message:
        stream = self._streams[message["stream"]]
        out = stream.feed(message["chunk"])
        notes = [_note(finding) for finding in stream.findings]
        return {"out": out, "held": list(stream.held) if out else [], "notes": notes}

    def _answer(self, work: Callable[[Message], Any], message: Message) -> None:
        try:
            answer = {"result": work(message)}
        except (InputError, msgspec.ValidationError) as error:
            answer = {"error": str(error)}
        except Exception as error:  # A fault of ours must not cost the other streams.
            answer = {"error": f"internal error ({type(error).__name__})"}
        with self._writing:
            self._answers.write(json.dumps({"id": message["id"], **answer}).encode() + b"\n")
            self._answers.flush()


def _run_tool(message: Message) -> str:
    from seekmend.integrations.dsh.tools import run_tool

    return run_tool(message["name"], message.get("args"))


def _note(finding: Finding) -> str:
    # The flags that a message names are settings here.
    message = headline(finding).replace("--match", "the plugin's `match` setting")
    message = message.replace("--max-buffer-chars", "maxBufferChars")
    mend = f" seekmend {finding.mend}." if finding.mend else ""
    return message + mend
