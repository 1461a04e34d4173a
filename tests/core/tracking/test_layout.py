"""Where the model or the dialect decides whether a change reaches the prompt."""

import json

import pytest

from tests.core.tracking.agents import PATHS, Agent, Said, Watch, breaks
from tests.core.tracking.planted import differing_places

BILLING = "x-anthropic-billing-header: cch={};\nHelp."
FLASH, PRO = "deepseek-flash", "deepseek-v4-pro"

pytestmark = [
    pytest.mark.parametrize("dialect", PATHS),
    pytest.mark.parametrize("model", [FLASH, PRO]),
]


def findings_after(change, agent):
    """They stand at the place where deepseek-recipe's prompts differ, and only if they do."""
    watch = Watch(logged=False)
    for _ in range(3):
        old = json.loads(agent.body())
        watch.send(agent, calls=2)
    change()
    places = differing_places(agent, old, agent.request(), None)
    event = watch.send(agent)
    assert {path for _, path in breaks(event)} == places
    return [each for each in event.findings if each.code.startswith("CACHE_")]


def test_pro_moves_a_late_system_message_to_the_top(dialect, model):
    agent = Agent(dialect, model=model)
    found = findings_after(lambda: agent.history.append(Said("system", "Note.")), agent)
    moved = model == PRO and dialect != "messages"
    assert ["moves it to the top" in each.message for each in found] == [True] * moved


def test_pro_and_responses_sort_calls_by_id(dialect, model):
    def swap_ids():
        one, other = agent.history[1].calls
        one["id"], other["id"] = other["id"], one["id"]

    agent = Agent(dialect, model=model)
    found = findings_after(swap_ids, agent)
    by_id = model == PRO or dialect == "responses"
    assert ["sort them by id" in each.message for each in found] == [True] * by_id


@pytest.mark.parametrize("as_parts", [False, True])
def test_the_billing_line_stays_in_responses_and_in_a_messages_string(dialect, model, as_parts):
    agent = Agent(dialect, model=model)
    agent.system, agent.as_parts = BILLING.format(1), as_parts
    found = findings_after(lambda: setattr(agent, "system", BILLING.format(2)), agent)
    stays = dialect == "responses" or (dialect == "messages" and not as_parts)
    assert [each.code for each in found] == ["CACHE_VOLATILE_TEXT"] * stays
