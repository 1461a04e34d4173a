import gc
import random
import tracemalloc

import pytest
from msgspec.structs import replace

from seekmend.core.prices import Prices
from seekmend.core.streams.reply import Usage
from seekmend.reports import ledger as limits
from seekmend.reports.ledger import Ledger
from seekmend.reports.page.bug_report import bug_report
from seekmend.reports.page.view import view_of
from tests.page.events import BREAK, PEAK, RENAMED, event, session

CUT = replace(RENAMED, code="SSE_CUT", party="host", mend="ended the turn with an error")


def ledger_of(events):
    ledger = Ledger(Prices.built_in())
    for each in events:
        ledger.add(each)
    return ledger


def test_sums_and_money():
    total = ledger_of(session()).total()
    assert (total.requests, total.mended, total.failed, total.unpriced) == (5, 1, 1, 1)
    assert total.cost == pytest.approx(0.1 * 0.044 + 0.5 * 1.32 + 0.003 * 3.96)
    assert total.wasted == pytest.approx(0.2 * (1.32 - 0.044))


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({"findings": [BREAK]}, "untouched"),
        ({"findings": [BREAK, RENAMED]}, "mended"),
        ({"restored": 2}, "mended"),
        ({"status": 400, "restored": 2}, "failed"),
        ({"broken": True, "findings": [CUT]}, "failed"),
        ({"broken": True, "findings": [RENAMED]}, "cancelled"),
        ({"status": 499}, "cancelled"),
    ],
)
def test_outcomes(fields, outcome):
    assert ledger_of([event(**fields)]).conversations["c0ffee00"].turns[0].outcome == outcome


def test_a_host_that_is_silent_about_its_cache_is_priced_as_a_miss_but_has_no_hit_rate():
    total = ledger_of([event(usage=Usage(1_000_000, None, 0))]).total()
    assert (total.hit, total.miss, total.unknown) == (0, 0, 1_000_000)
    assert total.cost == pytest.approx(0.30)


def test_ending_a_spoilt_reply_is_not_called_a_mend():
    groups = ledger_of([event(RENAMED, CUT, broken=True)]).groups
    assert set(groups) == {(RENAMED.code, True), (CUT.code, False)}


def test_more_hits_than_prompt_tokens_give_no_negative_count():
    assert ledger_of([event(usage=Usage(10, 128, 0))]).total().miss == 0


def test_totals_stay_exact_past_every_limit():
    chance, prices = random.Random(7), Prices.built_in()
    events = [
        event(
            BREAK,
            conversation=f"{chance.randrange(900):08x}",
            model=chance.choice(["deepseek-flash", "deepseek-v4-pro", f"model-{number}"]),
            time=PEAK + number * 97,
            usage=Usage(chance.randrange(500, 9000), chance.randrange(500), 7),
        )
        for number in range(3000)
    ]
    ledger = ledger_of(events)
    total = ledger.total()
    assert total.requests == len(events) == ledger.groups[BREAK.code, False].count
    assert total.hit + total.miss == sum(each.usage.prompt for each in events)
    rated = [(each.usage, prices.rate(each.model, each.time)) for each in events]
    assert total.unpriced == sum(rate is None for _, rate in rated)
    assert total.cost == pytest.approx(
        sum(
            used.cache_hit * rate.hit + (used.prompt - used.cache_hit) * rate.miss + 7 * rate.output
            for used, rate in rated
            if rate
        )
    )


def test_memory_levels_off_once_conversations_are_forgotten():
    ledger = ledger_of([])

    def held_after(numbers):
        for number in numbers:
            name = f"{number:08}" * 2000
            finding = replace(RENAMED, subject=name, path=name)
            ledger.add(event(finding, conversation=name[:8], model=name, time=number * 3600.0))
        gc.collect()  # it also empties the free lists
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early, late = held_after(range(1024)), held_after(range(1024, 4096))
    finally:
        tracemalloc.stop()
    assert late < early * 1.1 < 2**20


def test_long_conversations_share_the_room_and_keep_their_sums(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TURNS", 300)
    ledger, lengths = ledger_of([]), {"short": 24, "long": 1000, "longer": 1024}
    for turn in range(1, 1025):
        for name in (name for name, length in lengths.items() if turn <= length):
            ledger.add(event(conversation=name, turn=turn))
        if turn % 300 == 0:
            view_of(ledger, "", [])
    view = view_of(ledger, "", lengths)
    assert {each.id: each.tally.requests for each in view.conversations} == lengths
    assert {each.tally.hit / each.tally.requests for each in view.conversations} == {800}
    assert {name: [turn.turn for turn in each.turns] for name, each in view.details.items()} == {
        "short": list(range(1, 25)),
        "long": list(range(863, 1001)),
        "longer": list(range(887, 1025)),
    }


def test_a_busy_conversation_outlives_side_requests():
    events = []
    for number in range(limits.MAX_CONVERSATIONS * 2):
        events += [event(turn=number + 1), event(conversation=f"{number:08x}")]
    ledger = ledger_of(events)
    assert ledger.conversations["c0ffee00"].tally().requests == limits.MAX_CONVERSATIONS * 2
    assert len(ledger.conversations) == limits.MAX_CONVERSATIONS


def test_a_conversation_that_comes_back_draws_only_the_turns_that_its_sums_cover():
    others = [event(conversation=f"{number:08x}") for number in range(limits.MAX_CONVERSATIONS)]
    view = view_of(ledger_of([event(), *others, event(turn=2)]), "", ["c0ffee00", "unknown"])
    assert [turn.turn for turn in view.details["c0ffee00"].turns] == [2]
    assert view.forgot


def test_the_report_has_findings_and_no_names():
    secret = replace(RENAMED, subject="acme_payroll", path="tools[0].properties.acme_wage")
    report = bug_report(ledger_of([*session(), event(secret, model="acme-7b", path="/acme/chat")]))
    assert "| `CACHE_SYSTEM_CHANGED` | 1 | client | `messages[0]` | A clock moved. |" in report
    assert "deepseek-v4-pro" in report
    assert "acme" not in report
    assert "script" not in report
