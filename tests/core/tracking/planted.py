"""Seeded conversations with one change each, judged by the prompts that deepseek-recipe renders.

For precision and recall on a larger sample:  python -m tests.core.tracking.planted FIRST_SEED COUNT
"""

import json
import random
import sys
from os.path import commonprefix
from typing import NamedTuple

from tests import oracle
from tests.core.tracking.agents import Agent, Said, Step, Watch, breaks

CHANGES = {}


def change(code=None, path=None):
    """Register a change, with the cause that it should be given if it reaches the prompt."""

    def register(function):
        CHANGES[function.__name__] = function, code and f"CACHE_{code}", path
        return function

    return register


def old_step(agent, calls=0):
    steps = [each for each in agent.history[:-2] if isinstance(each, Step)]
    fitting = [step for step in steps if len(step.calls) >= calls]
    return agent.rng.choice(fitting)


def old_said(agent):
    return agent.rng.choice([each for each in agent.history[:-1] if isinstance(each, Said)])


@change("VOLATILE_TEXT")
def clock_in_system(agent):
    agent.system = agent.system.replace("Mon 9:59", "Tue 10:00")


@change("VOLATILE_TEXT")
def id_in_first_message(agent):
    agent.history[0].text = agent.history[0].text.replace("3f2a9c", "b7e410")


@change("SYSTEM_CHANGED")
def system_edited(agent):
    agent.system += " Plan only."


@change("SYSTEM_CHANGED")
def system_removed(agent):
    agent.system = ""


@change("SYSTEM_CHANGED")
def system_note_appended(agent):
    agent.history.append(Said("system", agent.prose()))


@change()
def system_note_put_in(agent):
    agent.history.insert(1, Said("system", agent.prose()))


@change("TOOLS_REORDERED")
def tools_swapped(agent):
    at = agent.rng.randrange(len(agent.tools) - 1)
    agent.tools[at : at + 2] = agent.tools[at + 1], agent.tools[at]


@change("TOOLS_REORDERED")
def schema_keys_reordered(agent):
    schema = agent.rng.choice(agent.tools)["schema"]
    schema["properties"] = dict(reversed(schema["properties"].items()))


@change("TOOLS_CHANGED")
def tool_added(agent):
    agent.tools.insert(agent.rng.randint(0, len(agent.tools)), agent.tool("tool_new"))


@change("TOOLS_CHANGED")
def tool_removed(agent):
    agent.tools.remove(agent.rng.choice(agent.tools))


@change("TOOLS_CHANGED")
def tool_edited(agent):
    agent.rng.choice(agent.tools)["description"] += " Use it often."


@change("TOOLS_CHANGED")
def deferred_tool_added(agent):
    agent.tools.append(agent.tool("tool_late") | {"defer_loading": True})


@change()
def tool_fields_reordered(agent):
    agent.tools = [dict(reversed(tool.items())) for tool in agent.tools]


@change("EFFORT_CHANGED", "effort")
def effort(agent):
    agent.effort = agent.rng.choice(["minimal", "low", "medium", "high", "xhigh", "max"])


@change("THINKING_CHANGED", "thinking")
def thinking(agent):
    agent.thinking = agent.rng.choice(["enabled", "disabled"])


@change("TOOL_CHOICE_CHANGED", "tool_choice")
def tool_choice(agent):
    named = [agent.tools[1]["name"]] if agent.tools and agent.thinking == "disabled" else []
    agent.choice = agent.rng.choice(["auto", "none", *named * 2])


@change("FORMAT_CHANGED", "format")
def json_mode(agent):
    agent.json_mode = True


@change("MODEL_CHANGED", "model")
def model(agent):
    agent.model = agent.rng.choice(["deepseek-flash", "deepseek-v4-flash", "deepseek-v4-pro"])


@change("REASONING_DROPPED")
def reasoning_dropped(agent):
    old_step(agent).reasoning = agent.rng.choice([None, "", " ", "(omitted)"])


@change("HISTORY_COMPACTED")
def result_cleared(agent):
    agent.rng.choice(old_step(agent, 1).calls)["result"] = "[cleared]"


@change("HISTORY_COMPACTED")
def window_slides(agent):
    del agent.history[agent.rng.choice([0, 1]) : 3]
    if not isinstance(agent.history[0], Said):
        agent.history.insert(0, Said("user", agent.prose()))


@change("HISTORY_COMPACTED")
def summarised(agent):
    if not any(isinstance(each, Step) for each in agent.history[:-3]):
        raise IndexError("no turn is old enough")
    agent.history[agent.rng.choice([0, 1]) : -3] = [Said("user", agent.prose())]


@change("HISTORY_REWRITTEN")
def result_edited(agent):
    agent.rng.choice(old_step(agent, 1).calls)["result"] += " more"


@change("HISTORY_REWRITTEN")
def message_edited(agent):
    old_said(agent).text += " Mind your notes."


@change("HISTORY_REWRITTEN")
def message_put_in(agent):
    agent.history.insert(agent.history.index(old_step(agent)), Said("user", agent.prose()))


@change("HISTORY_REWRITTEN")
def answer_edited(agent):
    old_step(agent).text += agent.rng.choice([" ", " Done."])


@change("HISTORY_REWRITTEN")
def arguments_sorted(agent):
    call = agent.rng.choice(old_step(agent, 1).calls)
    call["arguments"] = dict(sorted(call["arguments"].items()))


@change("HISTORY_REWRITTEN")
def calls_swapped(agent):
    old_step(agent, 2).calls.reverse()


@change()
def results_swapped(agent):
    old_step(agent, 2).results_reversed = True


@change()
def ids_rewritten(agent):
    for step in agent.history:
        for call in getattr(step, "calls", ()):
            call["id"] = agent.call_id()


@change()
def json_respelled(agent):
    agent.dumps = {"ensure_ascii": False, "indent": 1}


@change()
def text_as_parts(agent):
    agent.as_parts = not agent.as_parts


@change()
def sampling(agent):
    agent.extra = {"temperature": 0.3, "stream": True, "top_p": 0.9, "trace": agent.prose()}


@change("SYSTEM_CHANGED")
def billing_line(agent):
    agent.system = f"x-anthropic-billing-header: cch=1f;\n{agent.system}"


@change()
def nothing(agent):
    pass


class Outcome(NamedTuple):
    label: str
    #: The paths at which the rendered prompts first differ; none if the new one extends the old.
    places: set
    code: str | None
    found: list

    @property
    def named_rightly(self):
        return len(self.found) == 1 and self.found[0][1] in self.places

    @property
    def right(self):
        if not self.places:
            return not self.found
        return self.named_rightly and self.code in (None, self.found[0][0])


def outcome(seed):
    """None where the change does not fit the conversation, or DeepSeek would refuse it."""
    rng = random.Random(seed)
    name = list(CHANGES)[seed // 3 % len(CHANGES)]
    plant, code, setting = CHANGES[name]
    dialect = ("chat", "messages", "responses")[seed % 3]
    model_name = rng.choice(["deepseek-flash", "deepseek-v4-pro"])
    agent = Agent(dialect, seed, model_name, tools=rng.choice([0, 3, 4, 5, 6]))
    agent.system += " Answer in json. It is Mon 9:59."
    agent.history[0].text += " (run 3f2a9c)"
    agent.thinking = rng.choice([None, None, None, "disabled"])
    agent.as_parts = agent.cache_mark = rng.random() < 0.4
    # A mock's reply may not be what the client then sends back, so do not rely on it.
    canned = rng.choice([None, None, "ok"])
    watch, other = Watch(logged=False), agent.copy()
    other.history[0].text = other.prose()
    for _ in range(rng.randint(3, 7)):
        old = json.loads(agent.body())
        watch.send(agent, canned=canned)
        watch.send(other, canned=canned)
    try:
        plant(agent)
        places = differing_places(agent, old, agent.request(), setting)
    except (IndexError, ValueError):
        return None
    found = breaks(watch.send(agent, canned=canned))
    assert not any(breaks(event) for event in watch.events[:-1])
    return Outcome(f"{name} {dialect} {model_name} {canned=} {seed=}", places, code, found)


def differing_places(agent, old, new, setting):
    """Found by experiment alone: a piece is at the difference if it is rendered there."""

    def render(request):
        return oracle.prompt(agent.dialect, json.dumps(request).encode())

    before, now = render(old), render(new)
    before = before[: before.rindex("｜Assistant｜>") + 1]
    if now.startswith(before) and old["model"].endswith("pro") == new["model"].endswith("pro"):
        return set()
    if setting:
        return {SETTINGS[setting].get(agent.dialect, setting)}
    offset = len(commonprefix([before, now]))  # noqa: RUF071
    at_new, at_old = (piece_at(offset, request, agent.key, render) for request in (new, old))
    # A tool or a system text that is gone has a place in the old request only.
    gone = len(old.get("tools", ())) > len(new.get("tools", ())) or not agent.system
    return {at_old if gone or at_old == "system" else at_new}


def piece_at(offset, request, history, render):
    """The path of the first piece whose rendering is not over by this offset."""
    paths = [(key,) for key in ("system", "instructions") if key in request]
    paths += [(key, at) for key in ("tools", history) for at in range(len(request.get(key, ())))]
    ends = []
    for path in paths:
        marked = json.loads(json.dumps(request))
        holder = marked[path[0]] if path[1:] else marked
        holder[path[-1]] = with_marks(holder[path[-1]])
        prompt = render(marked)
        if (last := prompt.rfind("§")) >= 0:
            marks = prompt.count("§")
            ends.append((last - marks + 1, f"{path[0]}[{path[1]}]" if path[1:] else path[0]))
    return min((end, path) for end, path in ends if end > offset)[1]


def with_marks(value, key="text"):
    """A copy with a mark after each text, and after each name of an argument or a property."""
    if key == "arguments":
        return json.dumps(with_marks(json.loads(value), "input"))
    if key in ("input", "properties"):
        return {f"{name}§": inner for name, inner in value.items()}
    if isinstance(value, dict):
        return {name: with_marks(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [with_marks(inner) for inner in value]
    is_text = key in ("text", "content", "output", "thinking", "reasoning_content")
    return f"{value}§" if is_text and value else value


SETTINGS = {
    "effort": {
        "chat": "reasoning_effort",
        "messages": "output_config.effort",
        "responses": "reasoning.effort",
    },
    "thinking": {"responses": "reasoning.effort"},
    "format": {"chat": "response_format", "responses": "text.format"},
    "tool_choice": {},
    "model": {},
}


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    outcomes = [each for seed in range(first, first + count) if (each := outcome(seed))]
    for each in outcomes:
        if not each.right:
            print(each)
    named = sum(each.named_rightly for each in outcomes)
    print(f"{len(outcomes)} conversations, {sum(each.right for each in outcomes)} all right")
    print(f"precision {named}/{sum(bool(each.found) for each in outcomes)}")
    print(f"recall {named}/{sum(bool(each.places) for each in outcomes)}")
