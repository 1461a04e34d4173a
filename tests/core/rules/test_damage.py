"""Damaged conversations, with DeepSeek's own library as the judge.

SEEKMEND_DAMAGE_CASES sets how many cases each dialect gets; `-s` shows the tally.
"""

import json
import os
import random
import re
from collections import Counter

import pytest

from tests import oracle
from tests.agent import DIALECTS
from tests.core.rules.conversations import Writer, history_key
from tests.core.rules.damage import damage
from tests.core.rules.support import Relay, as_bytes, examined

CASES = int(os.environ.get("SEEKMEND_DAMAGE_CASES", "200"))
MARK = re.compile(rb"(?:USER|RESULT)#\d+#")
THOUGHT = re.compile(rb"thought#\d+#")


def ends_in_blank_turn(history):
    """The host joins the next reply to an empty last message, whose blank reasoning then goes."""
    last = max(at for at, item in enumerate(history) if item.get("type") == "reasoning")
    blank = history[last]["content"] == [{"type": "reasoning_text", "text": " "}]
    return blank and not any(
        "output" in item or item.get("role") == "user" for item in history[last:]
    )


def is_copy_of_a_later_turn(before, after):
    """Blank reasoning is remembered by call id, so a turn's earlier copy gets it a request late."""
    changed = [new for old, new in zip(before, after, strict=False) if old != new]
    return len(changed) == 1 and changed[0] in before and "assistant" in changed[0].values()


def run_case(dialect, seed, tally):
    rng = random.Random(f"{dialect}{seed}")
    writer = Writer(rng, dialect)
    body = writer.request()
    assert examined(dialect, body).mended == as_bytes(body), "a valid request was changed"
    damage(rng, writer, body)
    sent = as_bytes(body)
    refusal = oracle.verdict(dialect, sent)
    tally["refused" if refusal else "accepted"] += 1

    first = examined(dialect, sent)
    assert first.report.ok == (refusal is None), f"check disagrees: {refusal}"
    assert refusal or first.mended == sent, "an accepted request was changed"
    assert oracle.verdict(dialect, first.mended) is None, "the mended request is refused"
    assert set(MARK.findall(first.mended)) == set(MARK.findall(sent)), "text was lost"
    assert set(THOUGHT.findall(first.mended)) == set(THOUGHT.findall(sent)), "reasoning was lost"
    second = examined(dialect, first.mended)
    assert second.report.ok and second.mended == first.mended, "a second mend differs"

    relay, key = Relay(dialect), history_key(dialect)
    before = json.loads(relay.send(body)[0])[key]
    for _ in range(2):
        body[key] += writer.turn()
        fresh = Relay(dialect, relay.store).send(body)
        assert relay.send(body) == fresh, "a reader that saw earlier turns differs"
        assert oracle.verdict(dialect, fresh[0]) is None, "the next turn is refused"
        after = json.loads(fresh[0])[key]
        kept = len(before)
        if dialect == "responses" and after[:kept] != before and ends_in_blank_turn(before):
            tally["a trailing message joined the next reply"] += 1
            kept = max(at for at, item in enumerate(before) if item.get("type") == "reasoning")
        elif is_copy_of_a_later_turn(before, after):
            tally["a copied turn shared its blank reasoning"] += 1
            kept = 0
        assert after[:kept] == before[:kept], "the prefix changed"
        before = after


@pytest.mark.parametrize("dialect", DIALECTS)
def test_damaged_conversations_are_judged_and_mended(dialect):
    tally, failures = Counter(), {}
    for seed in range(CASES):
        try:
            run_case(dialect, seed, tally)
        except AssertionError as failure:
            failures[seed] = str(failure).partition("\n")[0]
    print(dialect, dict(tally), Counter(failures.values()))
    assert not failures
    assert min(tally["refused"], tally["accepted"]) > CASES / 20


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_reader_that_saw_earlier_turns_agrees_with_a_fresh_one(dialect):
    key = history_key(dialect)
    for seed in range(CASES // 10):
        rng = random.Random(seed)
        writer, relay = Writer(rng, dialect), Relay(dialect)
        body = writer.request()
        for _ in range(8):
            new = body | {key: json.loads(json.dumps(writer.turn() + writer.turn()))}
            if rng.random() < 0.6:
                damage(rng, writer, new)
            if rng.random() < 0.2:
                new[key].insert(rng.randint(0, 2), rng.choice(body[key]))
            body = json.loads(json.dumps(new | {key: body[key] + new[key]}))
            fresh = Relay(dialect, relay.store).send(body)
            assert relay.send(body) == fresh, seed
            assert oracle.verdict(dialect, fresh[0]) is None, seed
        assert relay.reader.recent.weight > 0
