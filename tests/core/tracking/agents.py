"""Scripted agents in each dialect, and a stand-in for the proxy that hands them to a tracker."""

import copy
import json
import random
from dataclasses import dataclass, field

from seekmend.core.dialects import DIALECTS
from seekmend.core.options import Options
from seekmend.core.profiles import OFFICIAL
from seekmend.core.reasoning.restore import Restorer
from seekmend.core.record import Record
from seekmend.core.request.outgoing import outgoing_entries
from seekmend.core.request.reader import Reader
from seekmend.core.streams.reply import Call, Reply, Turn
from seekmend.core.tracking import Tracker, log

WORDS = ["list", "port", "north", "print", "loop", "string", "unit", "git", "检查", "root", "hint"]
PATHS = {"chat": "/chat/completions", "messages": "/v1/messages", "responses": "/responses"}
START = 1_800_000_000.0


@dataclass
class Said:
    role: str
    text: str


@dataclass
class Step:
    """An assistant's turn. A call is a dict of id, name, arguments and result."""

    reasoning: str | None
    text: str
    calls: list = field(default_factory=list)
    results_reversed: bool = False

    def turn(self):
        calls = [Call(c["id"], c["name"], json.dumps(c["arguments"])) for c in self.calls]
        return Turn(self.text, self.reasoning, calls=calls)


class Agent:
    def __init__(self, dialect="chat", seed=0, model="deepseek-flash", tools=3):
        self.dialect, self.model, self.rng = dialect, model, random.Random(seed)
        self.system = self.prose()
        self.tools = [self.tool(f"tool_{letter}") for letter in "uvwxyz"[:tools]]
        self.history = [Said("user", self.prose())]
        self.effort = self.thinking = self.choice = self.user_id = None
        self.json_mode = self.as_parts = self.cache_mark = False
        self.extra, self.dumps = {}, {}

    def copy(self):
        twin = copy.deepcopy(self)
        twin.rng = random.Random(self.rng.random())
        return twin

    def prose(self):
        return " ".join(self.rng.choices(WORDS, k=12))

    def tool(self, name):
        properties = {"path": {"type": "string"}, "limit": {"type": "integer"}}
        schema = {"type": "object", "properties": properties}
        return {"name": name, "description": self.prose(), "schema": schema}

    def call_id(self):
        return f"call_00_{self.rng.getrandbits(96):024x}"

    def step(self, calls=None):
        """A reply that the model might give now."""
        count = self.rng.choice([0, 1, 1, 2, 3]) if calls is None else calls
        made = [
            {
                "id": self.call_id(),
                "name": self.rng.choice(self.tools)["name"],
                "arguments": {"path": self.prose(), "limit": 5},
                "result": self.prose() * 4,
            }
            for _ in range(count if self.tools else 0)
        ]
        speaks = not made or self.rng.random() < 0.5
        return Step(self.prose(), self.prose() if speaks else "", made)

    def take(self, step):
        self.history.append(copy.deepcopy(step))
        if not step.calls:
            self.history.append(Said("user", self.prose()))

    @property
    def key(self):
        return "input" if self.dialect == "responses" else "messages"

    def body(self):
        return json.dumps(self.request(), **self.dumps).encode()

    def request(self):
        request = {"model": self.model} | getattr(self, f"_{self.dialect}")() | self.extra
        return {key: value for key, value in request.items() if value is not None}

    def _content(self, text, kind="text"):
        return [{"type": kind, "text": text}] if self.as_parts else text

    def _results(self, step):
        return step.calls[::-1] if step.results_reversed else step.calls

    def _arguments(self, call):
        return json.dumps(call["arguments"], **self.dumps)

    def _chat(self):
        messages = [{"role": "system", "content": self._content(self.system)}] * bool(self.system)
        for each in self.history:
            if isinstance(each, Said):
                messages.append({"role": each.role, "content": self._content(each.text)})
                continue
            message = {"role": "assistant", "content": each.text or (None if self.as_parts else "")}
            if each.reasoning is not None:
                message["reasoning_content"] = each.reasoning
            for call in each.calls:
                function = {"name": call["name"], "arguments": self._arguments(call)}
                made = {"id": call["id"], "type": "function", "function": function}
                message.setdefault("tool_calls", []).append(made)
            messages.append(message)
            for call in self._results(each):
                content = self._content(call["result"])
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
        named = {"type": "function", "function": {"name": self.choice}}
        return {
            "messages": messages,
            "tools": [{"type": "function", "function": _function(t)} for t in self.tools] or None,
            "reasoning_effort": self.effort,
            "thinking": self.thinking and {"type": self.thinking},
            "tool_choice": self.choice if self.choice in (None, "auto", "none") else named,
            "response_format": {"type": "json_object"} if self.json_mode else None,
            "user_id": self.user_id,
        }

    def _messages(self):
        messages = []
        for each in self.history:
            if isinstance(each, Said):
                messages.append({"role": each.role, "content": self._content(each.text)})
                continue
            blocks = [{"type": "text", "text": each.text}] * bool(each.text)
            if each.reasoning is not None:
                blocks.insert(0, {"type": "thinking", "thinking": each.reasoning, "signature": ""})
            for call in each.calls:
                use = {"type": "tool_use", "id": call["id"], "name": call["name"]}
                blocks.append(use | {"input": call["arguments"]})
            messages.append({"role": "assistant", "content": blocks})
            results = [
                {
                    "type": "tool_result",
                    "tool_use_id": c["id"],
                    "content": self._content(c["result"]),
                }
                for c in self._results(each)
            ]
            messages += [{"role": "user", "content": results}] * bool(results)
        if self.cache_mark and isinstance(messages[-1]["content"], list):
            messages[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
        named = {"type": "tool", "name": self.choice}
        choice = {"type": self.choice} if self.choice in ("auto", "none") else named
        return {
            "max_tokens": 1000,
            "system": self._content(self.system) if self.system else None,
            "messages": messages,
            "tools": [_function(tool, "input_schema") for tool in self.tools] or None,
            "output_config": self.effort and {"effort": self.effort},
            "thinking": self.thinking and {"type": self.thinking},
            "tool_choice": self.choice and choice,
            "metadata": self.user_id and {"user_id": self.user_id},
        }

    def _responses(self):
        items = []
        for each in self.history:
            if isinstance(each, Said):
                items.append({"role": each.role, "content": self._content(each.text, "input_text")})
                continue
            if each.reasoning:
                content = [{"type": "reasoning_text", "text": each.reasoning}]
                items.append({"type": "reasoning", "summary": [], "content": content})
            if each.text:
                content = self._content(each.text, "output_text")
                items.append({"role": "assistant", "content": content})
            for call in each.calls:
                made = {"type": "function_call", "call_id": call["id"], "name": call["name"]}
                items.append(made | {"arguments": self._arguments(call)})
            for call in self._results(each):
                output = {"call_id": call["id"], "output": call["result"]}
                items.append({"type": "function_call_output"} | output)
        effort = "none" if self.thinking == "disabled" else self.effort
        named = {"type": "function", "name": self.choice}
        return {
            "instructions": self.system or None,
            "input": items,
            "tools": [{"type": "function"} | _function(tool) for tool in self.tools] or None,
            "reasoning": effort and {"effort": effort},
            "tool_choice": self.choice if self.choice in (None, "auto", "none") else named,
            "text": {"format": {"type": "json_object"}} if self.json_mode else None,
            "user": self.user_id,
        }


def _function(tool, schema="parameters"):
    rest = {key: value for key, value in tool.items() if key != "schema"}
    return rest | {schema: tool["schema"]}


class Watch:
    """Reads each request as the proxy does, and keeps the events and the log."""

    def __init__(self, key=b"key", logged=True):
        self.reader = Reader(OFFICIAL, Options())
        self.tracker = Tracker(key, logged=logged)
        self.time = START
        self.events, self.lines = [], []

    def record(self, agent, step, *, usage=None, status=200, scope=b"scope", pause=1.0):
        self.time += pause
        dialect = DIALECTS[agent.dialect]
        reading = self.reader.read(dialect, agent.body(), scope=scope, beta=False, off=frozenset())
        sent = outgoing_entries(reading, Restorer(reading.request, reading.thread))
        reply = Reply([step.turn()], usage, complete=True) if status == 200 else None
        return Record(
            self.time,
            PATHS[agent.dialect],
            agent.dialect,
            scope,
            reading,
            sent,
            agent.model,
            status=status,
            attempts=1,
            findings=list(reading.request.findings),
            reply=reply,
        )

    def send(self, agent, *, calls=None, canned=None, **facts):
        """One turn. With `canned`, the reply is that text and not what the agent then sends."""
        step = agent.step(calls)
        record = self.record(agent, Step(None, canned) if canned else step, **facts)
        event = self.tracker.observe(record)
        self.events.append(event)
        self.lines.append(log.line(event))
        if record.status == 200:
            agent.take(step)
        return event


def breaks(event):
    return [(each.code, each.path) for each in event.findings if each.code.startswith("CACHE_")]
