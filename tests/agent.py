"""A plain agent in each dialect, which keeps or drops its reasoning."""

import json

from seekmend.testing import Reply, ToolCall

PATHS = {
    "chat": "/v1/chat/completions",
    "messages": "/anthropic/v1/messages",
    "responses": "/v1/responses",
}
DIALECTS = list(PATHS)
MODEL = "deepseek-v4-pro"
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}


class ReplyError(Exception):
    """The reply was an error, or did not end properly."""


def read(path, reasoning=None, **others):
    """A scripted reply that calls the agent's one tool."""
    reasoning = f"I should read {path}." if reasoning is None else reasoning
    return Reply(reasoning=reasoning, calls=[ToolCall("read", {"path": path})], **others)


def tool_in(dialect, name="read", schema=SCHEMA, **more):
    if dialect == "messages":
        return {"name": name, "input_schema": schema, **more}
    function = {"name": name, "parameters": schema, **more}
    return {"type": "function", **({"function": function} if dialect == "chat" else function)}


def events_in(data):
    lines = [line[5:].strip() for line in data.split(b"\n") if line.startswith(b"data:")]
    return [json.loads(line) for line in lines if line != b"[DONE]"]


class Agent:
    def __init__(self, dialect="chat", task="Read it.", *, stream=False, keeps=False, **fields):
        self.dialect, self.stream, self.keeps = dialect, stream, keeps
        self.path = PATHS[dialect]
        self.history = [{"role": "user", "content": task}]
        self.fields = {"model": MODEL, "tools": [tool_in(dialect)], "stream": stream, **fields}
        if dialect == "messages":
            self.fields.setdefault("max_tokens", 4096)

    def body(self):
        key = "input" if self.dialect == "responses" else "messages"
        return json.dumps({**self.fields, key: self.history}).encode()

    def say(self, text):
        self.history.append({"role": "user", "content": text})

    def take(self, data, result="done"):
        """Add the reply and a result for each of its calls. Returns the calls' arguments."""
        reply = events_in(data) if self.stream else json.loads(data)
        if any(each.get("error") for each in (reply if self.stream else [reply])):
            raise ReplyError(data[-300:])
        return getattr(self, f"_take_{self.dialect}")(reply, result)

    def _take_chat(self, reply, result):
        message = _chat_message(reply) if self.stream else reply["choices"][0]["message"]
        dropped = () if self.keeps else ("reasoning_content", "reasoning")
        self.history.append({key: each for key, each in message.items() if key not in dropped})
        calls = message.get("tool_calls") or []
        self.history += [
            {"role": "tool", "tool_call_id": c["id"], "content": result} for c in calls
        ]
        return [json.loads(call["function"]["arguments"]) for call in calls]

    def _take_messages(self, reply, result):
        blocks = _blocks(reply) if self.stream else reply["content"]
        blocks = [block for block in blocks if self.keeps or block["type"] != "thinking"]
        self.history.append({"role": "assistant", "content": blocks})
        calls = [block for block in blocks if block["type"] == "tool_use"]
        if calls:
            self.say(
                [{"type": "tool_result", "tool_use_id": c["id"], "content": result} for c in calls]
            )
        return [call["input"] for call in calls]

    def _take_responses(self, reply, result):
        if self.stream and (not reply or reply[-1]["type"] != "response.completed"):
            raise ReplyError("no response.completed")
        items = (reply[-1]["response"] if self.stream else reply)["output"]
        self.history += [item for item in items if self.keeps or item["type"] != "reasoning"]
        calls = [item for item in items if item["type"] == "function_call"]
        self.history += [
            {"type": "function_call_output", "call_id": call["call_id"], "output": result}
            for call in calls
        ]
        return [json.loads(call["arguments"]) for call in calls]


def _chat_message(events):
    message, calls = {"role": "assistant", "content": ""}, {}
    choices = [choice for event in events for choice in event["choices"]]
    if not any(choice.get("finish_reason") for choice in choices):
        raise ReplyError("no finish reason")
    for delta in (choice["delta"] for choice in choices):
        for field in ("content", "reasoning_content", "reasoning"):
            if delta.get(field) is not None:
                message[field] = message.get(field, "") + delta[field]
        for piece in delta.get("tool_calls") or ():
            function = {"name": piece["function"].get("name"), "arguments": ""}
            opened = {"id": piece.get("id"), "type": "function", "function": function}
            call = calls.setdefault(piece["index"], opened)
            call["function"]["arguments"] += piece["function"].get("arguments") or ""
    return message | ({"tool_calls": list(calls.values())} if calls else {})


def _blocks(events):
    if not events or events[-1]["type"] != "message_stop":
        raise ReplyError("no message_stop")
    blocks = []
    for event in events:
        if event["type"] == "content_block_start":
            blocks.append(dict(event["content_block"]))
        elif event["type"] == "content_block_delta":
            block = blocks[event["index"]]
            for field, text in event["delta"].items():
                if field != "type":
                    block[field] = block.get(field, "") + text
    for block in blocks:
        if "partial_json" in block:
            block["input"] = json.loads(block.pop("partial_json") or "{}")
    return blocks
