"""Fuzz the reply readers. From the project's root: python -m fuzz.sse -max_total_time=60

An input picks a dialect and a series of real events, and then damages their bytes.
"""

import sys

import atheris

with atheris.instrument_imports(include=["seekmend.core.streams"]):
    from tests.core.streams import properties
    from tests.core.streams.upstream import Said
from tests.agent import DIALECTS

LEAK = '<｜DSML｜calls>\n<｜DSML｜invoke name="read">\n</｜DSML｜invoke>\n</｜DSML｜calls>'
CALLS = [("c1", "read", '{"path": "a"}'), ("c2", "read", '{"arguments": {"path": "\n"}}')]
TURNS = [
    Said("Hm <", "a < b", CALLS, "tool_calls", 4),
    Said("", f"See\n{LEAK}", (), "stop", 19),
    Said(LEAK, "", CALLS[:1], "length", 31),
    Said("a <", "< <", CALLS[:1], "tool_calls", 1),
]
EVENTS = {dialect: [turn.events(dialect) for turn in TURNS] for dialect in DIALECTS}


def check(data):
    provider = atheris.FuzzedDataProvider(data)
    dialect = provider.PickValueInList(list(DIALECTS))
    events = list(provider.PickValueInList(EVENTS[dialect]))
    cuts = [provider.ConsumeIntInRange(0, 8000) for _ in range(2)]
    while provider.remaining_bytes() > 4:
        at = provider.ConsumeIntInRange(0, len(events) - 1)
        start, size = provider.ConsumeIntInRange(0, 255), provider.ConsumeIntInRange(0, 15)
        if size == 15:
            events.insert(start % len(events), events.pop(at) if start % 2 else events[at])
        else:
            new = provider.ConsumeBytes(provider.ConsumeIntInRange(0, 8))
            start = max(len(events[at]) - start, 0)
            events[at] = events[at][:start] + new + events[at][start + size :]
    stream = b"".join(events)
    properties.check_stream(dialect, stream, sorted(min(cut, len(stream)) for cut in cuts))
    properties.check_other_readers(dialect, stream)


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-max_len=64", *sys.argv[1:]], check)
    atheris.Fuzz()
