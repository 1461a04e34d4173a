"""The ledger in Prometheus's text format. No label takes an unbounded value."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from seekmend.reports.ledger import Ledger
from seekmend.reports.tally import BUCKETS, Histogram

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def exposition(ledger: Ledger) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Figures(ledger))
    return generate_latest(registry)


class _Figures(Collector):
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def collect(self) -> Iterator[Metric]:
        ledger, totals = self._ledger, self._ledger.totals()
        yield from _by_model(ledger)
        yield _counter(
            "failures",
            "Failed requests, by the status that the client got.",
            ["status"],
            {(str(status),): count for status, count in totals.failures.items()},
        )
        yield _counter(
            "findings",
            "Findings. One in a history that is sent again counts once.",
            ["code", "mended"],
            {
                (code, str(mended).lower()): group.count
                for (code, mended), group in ledger.groups.items()
            },
        )
        yield _histogram("request_seconds", "Time to the end of the reply.", totals.seconds)
        yield _histogram("first_token_seconds", "Time to a first token.", totals.first_token)


def _by_model(ledger: Ledger) -> Iterator[Metric]:
    tallies, currency = ledger.totals().by_model.items(), ledger.prices.currency
    priced = [((*key, currency), tally) for key, tally in tallies if tally.priced]
    yield _counter(
        "requests",
        "Completion requests.",
        ["model", "dialect", "outcome"],
        {
            (*key, outcome): count
            for key, tally in tallies
            for outcome, count in (
                ("untouched", tally.requests - tally.mended - tally.failed - tally.cancelled),
                ("mended", tally.mended),
                ("failed", tally.failed),
                ("cancelled", tally.cancelled),
            )
        },
    )
    yield _counter(
        "tokens",
        "Tokens, as the upstream counted them.",
        ["model", "dialect", "kind"],
        {
            (*key, kind): getattr(tally, kind)
            for key, tally in tallies
            for kind in ("hit", "miss", "unknown", "output")
        },
    )
    for name, text, field in (
        ("restored_turns", "Turns that got their reasoning back.", "restored"),
        ("lost_tokens", "Prompt tokens that missed the cache because of a break.", "lost"),
        ("unpriced_requests", "Requests whose model has no price.", "unpriced"),
    ):
        values: dict[tuple[str, ...], float] = {
            key: getattr(tally, field) for key, tally in tallies
        }
        yield _counter(name, text, ["model", "dialect"], values)
    for name, text, field in (
        ("estimated_cost", "What the requests cost.", "cost"),
        ("estimated_lost_cost", "The part of the cost that cache breaks caused.", "wasted"),
    ):
        values = {key: getattr(tally, field) for key, tally in priced}
        labels = ["model", "dialect", "currency"]
        yield _counter(name, f"{text} {ledger.prices.caveat}", labels, values)


def _counter(
    name: str, text: str, labels: Iterable[str], values: Mapping[tuple[str, ...], float]
) -> Metric:
    family = CounterMetricFamily(f"seekmend_{name}", text, labels=list(labels))
    for key, value in values.items():
        family.add_metric(key, value)
    return family


def _histogram(name: str, text: str, histogram: Histogram) -> Metric:
    edges = [*map(str, BUCKETS), "+Inf"]
    counts = accumulate(histogram.counts[at] for at in range(len(edges)))
    buckets = list(zip(edges, counts, strict=True))
    return HistogramMetricFamily(f"seekmend_{name}", text, buckets, histogram.total)
