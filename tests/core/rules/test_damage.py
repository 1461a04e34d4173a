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
from tests.core.rules.conversations import DIALECTS, Writer, history_key
from tests.core.rules.damage import damage
from tests.core.rules.support import Relay, as_bytes, examined

CASES = int(os.environ.get("SEEKMEND_DAMAGE_CASES", "400"))
MARK = re.compile(rb"(?:USER|RESULT)#\d+#")
THOUGHT = re.compile(rb"thought#\d+#")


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
        assert after[: len(before)] == before, "the prefix changed"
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
