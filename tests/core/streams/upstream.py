"""Replies as a host writes them, in each dialect."""

import json
from dataclasses import dataclass

DONE = b"data: [DONE]\n\n"
_ENVELOPE = {"id": "r", "object": "chat.completion.chunk", "created": 1, "model": "deepseek-flash"}
_STOP_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "refusal",
}


def event(payload, named=False):
    head = f"event: {payload['type']}\n" if named else ""
    data = json.dumps(payload, ensure_ascii=False, separators=(",", ":"))
    return f"{head}data: {data}\n\n".encode("utf-8", "backslashreplace")


def chunk(delta, finish=None, index=0):
    return event(
        _ENVELOPE | {"choices": [{"index": index, "delta": delta, "finish_reason": finish}]}
    )


def call_chunk(arguments, **fields):
    """A Chat call delta. `name` goes in `function`; `index=...` leaves the index out."""
    function = {"arguments": arguments} | {k: fields.pop(k) for k in ["name"] if k in fields}
    node = {"index": 0} | ({"type": "function"} if function.get("name") else {}) | fields
    node = {key: value for key, value in node.items() if value is not ...}
    return chunk({"tool_calls": [node | {"function": function}]})


def chat(*events, finish="tool_calls"):
    return [chunk({"role": "assistant"}), *events, chunk({}, finish), DONE]


@dataclass
class Said:
    """One turn. `calls` are (id, name, arguments); a `finish` of None cuts the reply."""

    reasoning: str = ""
    text: str = ""
    calls: tuple = ()
    finish: str | None = "stop"
    #: Characters a delta.
    size: int = 5

    def events(self, dialect):
        return getattr(self, f"_{dialect}")()

    def whole(self, dialect):
        return json.dumps(getattr(self, f"_whole_{dialect}")()).encode()

    def _pieces(self, text):
        return [text[at : at + self.size] for at in range(0, len(text), self.size)]

    def _chat(self):
        deltas = [
            chunk({"content": None, "reasoning_content": p}) for p in self._pieces(self.reasoning)
        ]
        deltas += [chunk({"content": piece}) for piece in self._pieces(self.text)]
        for index, (id, name, arguments) in enumerate(self.calls):
            deltas.append(call_chunk("", index=index, id=id, name=name))
            deltas += [call_chunk(piece, index=index) for piece in self._pieces(arguments)]
        return chat(*deltas, finish=self.finish)[: None if self.finish else -2]

    def _whole_chat(self):
        message = {"role": "assistant", "content": self.text, "reasoning_content": self.reasoning}
        if self.calls:
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
                for id, name, arguments in self.calls
            ]
        choice = {"index": 0, "message": message, "finish_reason": self.finish}
        usage = {"prompt_tokens": 30, "prompt_cache_hit_tokens": 20, "completion_tokens": 7}
        return _ENVELOPE | {"object": "chat.completion", "choices": [choice], "usage": usage}

    def _blocks(self):
        """Each block's start, the type and key of its deltas, and their text."""
        if self.reasoning:
            block = {"type": "thinking", "thinking": "", "signature": "sig"}
            yield block, "thinking_delta", "thinking", self.reasoning
        if self.text:
            yield {"type": "text", "text": ""}, "text_delta", "text", self.text
        for id, name, arguments in self.calls:
            block = {"type": "tool_use", "id": id, "name": name, "input": {}}
            yield block, "input_json_delta", "partial_json", arguments

    def _message(self, content, stop_reason):
        usage = {"input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 7}
        head = {"id": "r", "type": "message", "role": "assistant", "model": "deepseek-flash"}
        return head | {"content": content, "stop_reason": stop_reason, "usage": usage}

    def _messages(self):
        events = [{"type": "message_start", "message": self._message([], None)}]
        for index, (block, kind, key, text) in enumerate(self._blocks()):
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events += [
                {"type": "content_block_delta", "index": index, "delta": {"type": kind, key: piece}}
                for piece in self._pieces(text)
            ]
            events.append({"type": "content_block_stop", "index": index})
        if self.finish:
            delta = {"stop_reason": _STOP_REASONS.get(self.finish, self.finish)}
            events.append({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 7}})
            events.append({"type": "message_stop"})
        return [event(each, named=True) for each in events]

    def _whole_messages(self):
        content = [
            block | ({"input": json.loads(text or "{}")} if "input" in block else {key: text})
            for block, _, key, text in self._blocks()
        ]
        return self._message(content, _STOP_REASONS.get(self.finish, self.finish))

    def _items(self):
        items = []
        if self.reasoning:
            part = {"type": "reasoning_text", "text": self.reasoning}
            items.append({"type": "reasoning", "id": "rs_1", "summary": [], "content": [part]})
        if self.text:
            part = {"type": "output_text", "text": self.text, "annotations": []}
            items.append({"type": "message", "id": "m_1", "role": "assistant", "content": [part]})
        for number, (id, name, arguments) in enumerate(self.calls):
            item = {"type": "function_call", "id": f"fc_{number}", "call_id": id, "name": name}
            items.append(item | {"arguments": arguments})
        return items

    def _whole_responses(self):
        reason = {"length": "max_output_tokens", "stop": None, "tool_calls": None}.get(
            self.finish, self.finish or "error"
        )
        usage = {
            "input_tokens": 30,
            "input_tokens_details": {"cached_tokens": 20},
            "output_tokens": 7,
        }
        return {
            "id": "r",
            "object": "response",
            "model": "deepseek-flash",
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "error": None,
            "output": self._items(),
            "usage": usage,
        }

    def _responses(self):
        response = self._whole_responses()
        events = [("created", {"response": response | {"status": "in_progress", "output": []}})]
        for index, item in enumerate(self._items()):
            where = {"output_index": index}
            about = where | {"item_id": item["id"]}
            if "arguments" in item:
                events.append(("output_item.added", where | {"item": item | {"arguments": ""}}))
                topic, done = "function_call_arguments", {"arguments": item["arguments"]}
            else:
                [part], about = item["content"], about | {"content_index": 0}
                events.append(("output_item.added", where | {"item": item | {"content": []}}))
                events.append(("content_part.added", about | {"part": part | {"text": ""}}))
                topic, done = part["type"], {"text": part["text"]}
            [text] = done.values()
            events += [(f"{topic}.delta", {"delta": piece} | about) for piece in self._pieces(text)]
            events.append((f"{topic}.done", about | done))
            if "content" in item:
                events.append(("content_part.done", about | {"part": part}))
            events.append(("output_item.done", where | {"item": item}))
        if self.finish:
            events.append((response["status"], {"response": response}))
        return [
            event({"type": f"response.{kind}"} | fields | {"sequence_number": number}, named=True)
            for number, (kind, fields) in enumerate(events)
        ]
