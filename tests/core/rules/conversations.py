"""Valid conversations in each dialect. Every text that must survive carries a numbered mark."""

import json
import string
from itertools import count

from tests.agent import tool_in


def history_key(dialect):
    return "input" if dialect == "responses" else "messages"


def request(dialect, history, **fields):
    limit = {"max_tokens": 1024} if dialect == "messages" else {}
    return {"model": "deepseek-flash", **limit, history_key(dialect): history, **fields}


def user(text):
    return {"role": "user", "content": text}


def assistant(dialect, thought, text, calls=()):
    """The items of one reply. A call is its id, its name and its arguments."""
    if dialect == "chat":
        message = {"role": "assistant", "content": text or None}
        if thought is not None:
            message["reasoning_content"] = thought
        if calls:
            message["tool_calls"] = [
                {"id": key, "type": "function", "function": {"name": name, "arguments": text}}
                for key, name, text in [(*call[:2], json.dumps(call[2])) for call in calls]
            ]
        return [message]
    if dialect == "messages":
        blocks = [{"type": "thinking", "thinking": thought, "signature": ""}] * bool(thought)
        blocks += [{"type": "text", "text": text}] * bool(text)
        blocks += [
            {"type": "tool_use", "id": key, "name": name, "input": arguments}
            for key, name, arguments in calls
        ]
        return [{"role": "assistant", "content": blocks}]
    reasoning = [{"type": "reasoning_text", "text": thought}]
    items = [{"type": "reasoning", "summary": [], "content": reasoning}] * bool(thought)
    said = [{"type": "output_text", "text": text}]
    items += [{"type": "message", "role": "assistant", "content": said}] * bool(text)
    return items + [
        {"type": "function_call", "call_id": key, "name": name, "arguments": json.dumps(arguments)}
        for key, name, arguments in calls
    ]


def results(dialect, outputs):
    """The items that answer calls, from each id and its output."""
    if dialect == "chat":
        return [{"role": "tool", "tool_call_id": key, "content": text} for key, text in outputs]
    if dialect == "responses":
        kind = "function_call_output"
        return [{"type": kind, "call_id": key, "output": text} for key, text in outputs]
    kind = "tool_result"
    return [user([{"type": kind, "tool_use_id": key, "content": text} for key, text in outputs])]


class Writer:
    """Writes one conversation, turn by turn."""

    def __init__(self, rng, dialect):
        self.rng, self.dialect = rng, dialect
        self.numbers = count()
        self.counts_ids = dialect != "responses" and rng.random() < 0.2

    def marked(self, kind):
        return f"{kind}#{next(self.numbers)}#" + self.rng.choice(["", ' "é" \\ 检查\n', " 🙂"])

    def content(self, kind):
        text = self.marked(kind)
        part = {"type": "input_text" if self.dialect == "responses" else "text", "text": text}
        return [part] if self.rng.random() < 0.25 else text

    def call_id(self, number):
        if self.counts_ids:
            return f"call_{number}"
        return f"call_0{number}_x" + "".join(self.rng.choices(string.ascii_lowercase + "059", k=23))

    def turn(self):
        """A reply, and what the client answers to it."""
        rng, dialect = self.rng, self.dialect
        thought, text = self.marked("thought"), self.marked("said")
        if rng.random() < 0.3:
            return [*assistant(dialect, thought, text), user(self.content("USER"))]
        calls = [
            (self.call_id(number), rng.choice(["read", "list"]), {"path": self.marked("path")})
            for number in range(rng.choice([1, 1, 2, 3]))
        ]
        outputs = [(call[0], self.content("RESULT")) for call in calls]
        rng.shuffle(outputs)
        reply = assistant(dialect, thought, rng.choice(["", text]), calls)
        return reply + results(dialect, outputs)

    def request(self):
        rng, dialect = self.rng, self.dialect
        history = [user(self.content("USER"))]
        if rng.random() < 0.4:
            history.insert(0, {"role": "system", "content": self.marked("USER")})
        for _ in range(rng.randint(1, 5)):
            history += self.turn()
        model = rng.choice(["deepseek-flash", "deepseek-v4-pro"])
        body = request(dialect, history, model=model)
        if rng.random() < 0.85:
            body["tools"] = [tool_in(dialect, "read"), tool_in(dialect, "list")]
        if rng.random() < 0.15:
            off = {"thinking": {"type": "disabled"}}
            body |= {"reasoning": {"effort": "none"}} if dialect == "responses" else off
        return json.loads(json.dumps(body))  # so that no object appears twice
