import base64
import json
import re

import pytest

from seekmend.core.tracking import public
from tests.core.tracking.agents import PATHS, Agent, Said, Watch


def clock_first(agent, turn):
    agent.history[0].text = f"It is {turn} o'clock."


def sliding(agent, turn):
    del agent.history[1:-40]


def hoisted_notes(agent, turn):
    agent.history.append(Said("system", agent.prose()))


@pytest.mark.parametrize("dialect", PATHS)
@pytest.mark.parametrize("change", [None, clock_first, sliding, hoisted_notes])
def test_lines_do_not_grow_with_the_conversation(dialect, change):
    watch, agent = Watch(), Agent(dialect, model="deepseek-v4-pro")
    for turn in range(70):
        if change:
            change(agent, turn)
        watch.send(agent, calls=1)
    assert watch.events[-1].turn == 70
    assert max(map(len, watch.lines[1:])) < 1600


def test_digests_depend_on_the_key_and_on_nothing_else():
    def digests(key):
        watch = Watch(key)
        watch.send(Agent())
        logged = json.dumps(json.loads(watch.lines[0])["digests"])
        return {base64.b64decode(each) for each in re.findall(r'"([\w+/]{12})"', logged)}

    assert len(digests(b"one")) > 10
    assert digests(b"one") == digests(b"one")
    assert not digests(b"one") & digests(b"two")


@pytest.mark.parametrize(
    ("path", "kept"),
    [
        ("messages[12].tool_calls[0].function.name", "messages[12].tool_calls[0].function.name"),
        ("tools[1].function.parameters.properties.name", "tools[1].function.parameters"),
        ("messages[1].content[0].input.text", "messages[1].content[0].input"),
        ("input[3].content[0]", "input[3].content[0]"),
        ("my_field", "$"),
        ("messages[0].secret.content", "messages[0]"),
    ],
)
def test_a_path_ends_where_the_users_names_begin(path, kept):
    assert public.json_path(path) == kept


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("deepseek-v4-pro", "deepseek-v4-pro"),
        ("accounts/acme/models/DeepSeek-V4.1-Flash", "DeepSeek-V4.1-Flash"),
        ("deepseek-flash-acme", "(other)"),
        ("sk-0123456789", "(other)"),
    ],
)
def test_only_well_known_model_names_are_kept(name, kept):
    assert public.model_name(name) == kept
