"""What clients do to a history. Each damage edits a request in place."""

from copy import deepcopy

from tests.agent import tool_in
from tests.core.rules.conversations import history_key, user

ID_KEYS = ("id", "call_id", "tool_call_id", "tool_use_id")


def objects(value):
    """Every object of a history, apart from a call's own arguments."""
    if isinstance(value, dict):
        yield value
        value = [inner for key, inner in value.items() if key not in ("input", "arguments")]
    for inner in value if isinstance(value, list) else ():
        yield from objects(inner)


class Damage:
    def __init__(self, rng, writer, body):
        self.rng, self.writer, self.body = rng, writer, body
        self.dialect = writer.dialect
        self.history = body[history_key(self.dialect)]

    def inner_lists(self):
        """Each message's list of blocks or calls, with its key."""
        key = "tool_calls" if self.dialect == "chat" else "content"
        messages = [item for item in self.history if isinstance(item, dict)]
        return [(item, key) for item in messages if type(item.get(key)) is list and item[key]]

    def some_list(self):
        inner = self.inner_lists()
        if inner and self.rng.random() < 0.4:
            item, key = self.rng.choice(inner)
            return item[key]
        return self.history

    def some_field(self, keys):
        found = [(node, key) for node in objects(self.history) for key in keys if key in node]
        return self.rng.choice(found) if found else ({keys[0]: ""}, keys[0])

    def insert(self, items, item):
        items.insert(self.rng.randint(0, len(items)), item)

    def drop(self):
        items = self.some_list()
        if items is not self.history or len(items) > 2:
            items.pop(self.rng.randrange(len(items)))

    def compact(self):
        start = self.rng.randrange(len(self.history))
        summary = user(self.writer.marked("USER"))
        self.history[start : start + self.rng.randint(1, 4)] = [summary]

    def move(self):
        items = self.some_list()
        self.insert(items, items.pop(self.rng.randrange(len(items))))

    def duplicate(self):
        items = self.some_list()
        at = self.rng.randrange(len(items))
        place = at + 1 if self.rng.random() < 0.6 else self.rng.randint(0, len(items))
        items.insert(place, deepcopy(items[at]))

    def split(self):
        if long := [(item, key) for item, key in self.inner_lists() if len(item[key]) > 1]:
            item, key = self.rng.choice(long)
            cut = self.rng.randrange(1, len(item[key]))
            second = {name: item[name] for name in ("type", "role") if name in item}
            item[key], second[key] = item[key][:cut], item[key][cut:]
            self.history.insert(self.history.index(item) + 1, second)

    def interrupt(self):
        role = self.rng.choice(["user", "user", "system", "developer", "assistant"])
        text = self.writer.marked("said" if role == "assistant" else "USER")
        if self.dialect == "messages" and self.inner_lists() and self.rng.random() < 0.4:
            item, key = self.rng.choice(self.inner_lists())
            self.insert(item[key], {"type": "text", "text": text})
        else:
            self.insert(self.history, {"role": role, "content": text})

    def husk(self):
        husks = [None, {"role": "assistant", "content": None}, {"role": "assistant", "content": []}]
        husks += [{"role": "assistant", "content": "", "tool_calls": []}, user([]), user("")]
        self.insert(self.history, self.rng.choice(husks))

    def strip_reasoning(self):
        for node in list(objects(self.history)):
            if self.rng.random() < 0.3:
                continue
            node.pop("reasoning_content", None)
            if node.get("type") == "reasoning":
                node["content"] = None
            elif type(node.get("content")) is list:
                node["content"] = [b for b in node["content"] if "thinking" not in (b or {})]

    def spoil_id(self):
        node, key = self.some_field(ID_KEYS)
        other, other_key = self.some_field(ID_KEYS)
        old = node[key]
        new = self.rng.choice(["", None, 7, "call_other", other[other_key], ...])
        everywhere = self.rng.random() < 0.4
        for each in objects(self.history) if everywhere else [node]:
            for name in [name for name in ID_KEYS if each.get(name, ...) == old]:
                if new is ...:
                    del each[name]
                else:
                    each[name] = new

    def retype_content(self):
        node, key = self.some_field(("content", "output"))
        text = node[key]
        if isinstance(text, str):
            part = {"type": self.rng.choice(["text", "input_text", "output_text"]), "text": text}
            forms = [{"value": text}, [text], [part], part, [{"row": text}], None, 42]
            node[key] = self.rng.choice(forms)

    def retype_call(self):
        node, key = self.some_field(("arguments", "input"))
        node[key] = self.rng.choice([{"path": "a"}, '{"path": "a"}', None, "", '{"pa', [1]])
        if self.dialect == "chat":
            call, _ = self.some_field(("function",))
            call.pop("type", None)

    def add_vendor_parts(self):
        if self.dialect == "responses":
            self.insert(self.history, {"type": "web_search_call", "id": "ws_1"})
        elif self.dialect == "messages" and self.inner_lists():
            item, key = self.rng.choice(self.inner_lists())
            if isinstance(item[key][-1], dict):
                item[key][-1]["cache_control"] = {"type": "ephemeral"}

    def cut_emoji(self):
        node, key = self.some_field(("content", "output", "text"))
        if isinstance(node[key], str):
            node[key] += self.rng.choice(["\ud83d", "\ude42 ", "\\ud83d"])

    def spoil_tools(self):
        schema = self.rng.choice([{}, {"type": "object", "required": None}, {"type": "object"}])
        name = self.rng.choice(["read", "files.read", "读"])
        if name != "read":
            for node in objects(self.history):
                if node.get("name") == "list":
                    node["name"] = name
        self.body.setdefault("tools", []).append(tool_in(self.dialect, name, schema))

    def force_call(self):
        if "tools" in self.body:
            self.body["tool_choice"] = {"type": "any"} if self.dialect == "messages" else "required"


KINDS = (
    *(Damage.drop, Damage.move, Damage.split, Damage.duplicate) * 2,
    *(Damage.compact, Damage.interrupt, Damage.husk, Damage.strip_reasoning, Damage.spoil_id),
    *(Damage.retype_content, Damage.retype_call, Damage.cut_emoji),
    *(Damage.spoil_tools, Damage.force_call, Damage.add_vendor_parts),
)


def damage(rng, writer, body):
    """Do one to four kinds of damage."""
    for kind in rng.choices(KINDS, k=rng.randint(1, 4)):
        kind(Damage(rng, writer, body))
