"""All that the offline commands do with a file. Shared with fuzz/readers.py."""

import io
import json
from contextlib import suppress
from pathlib import PurePosixPath

from seekmend.core.catalog import CODES
from seekmend.core.errors import InputError
from seekmend.files import decode
from seekmend.project import scan, walk
from seekmend.reports.diagnosis import diagnosis_text, usage_of
from seekmend.reports.json import render_json
from seekmend.reports.ledger import Ledger, load_prices
from seekmend.reports.sarif import render_sarif
from seekmend.reports.text import render_text
from seekmend.saved.comparison import compare, side_of
from seekmend.saved.excerpts import Source
from seekmend.saved.logs import Log
from seekmend.saved.logs.diagnosis import Diagnosis
from seekmend.saved.reading import parse
from seekmend.saved.replies import answered_in, check_replies
from seekmend.saved.requests import check_requests, mend_requests
from seekmend.saved.sanitize.logs import clean_log, is_log
from seekmend.saved.sanitize.traffic import clean_traffic, differences
from seekmend.saved.settings import Settings
from tests.core.rules.rich import RICH
from tests.saved import samples
from tests.support import ROOT, cases

KIT_LOG = (ROOT / "tests/cases/peer-files/diagnostics.jsonl").read_text(encoding="utf-8")
SEEDS = [
    *samples.REQUEST_FILES.values(),
    *samples.STREAM_FILES.values(),
    *map(json.dumps, RICH.values()),
    *(case["sse"] for case in cases("streams")),
    samples.sse([samples.chunk({"content": samples.LEAK}, "stop")]),
    samples.dsh(samples.dsh_says(samples.DSH_CALL), samples.DSH_RESULT, reason={"kind": "error"}),
    KIT_LOG,
    (ROOT / "tests/saved/logs/format-1.jsonl").read_text(encoding="utf-8"),
    json.dumps({"type": "request", **RICH["chat"]}) + '\n{"type": "response", "status": 400}',
    'OPENAI_BASE_URL="https://me:pw@api.deepseek.com/v1?key=a"\nAPI_KEY=sk-a\nM=deepseek-chat',
]


def reports(text):
    """Every report on a file, in every format."""
    saved, rendered = parse(Source("f", text)), []
    for check in (check_requests, check_replies):
        try:
            result = check(saved, Settings())
        except InputError as error:
            rendered.append(str(error))
            continue
        lines = text.count("\n") + text.count("\r") + 1
        assert all(1 <= place["line"] <= lines and place["column"] >= 1 for place in result[1])
        rendered += [render_text([result]), render_json([result], as_list=False)]
        rendered.append(render_sarif([result], saved.problems, CODES))
    return "".join(rendered)


def sanitized(text):
    """The copy, and how its findings differ."""
    if is_log(io.StringIO(text)):
        copy = io.StringIO()
        clean_log(io.StringIO(text), copy)
        return copy.getvalue(), []
    saved = parse(Source("f", text))
    copy = clean_traffic(saved)
    return copy, differences(saved, copy)


def compared(text):
    saved = parse(Source("f", text))
    return compare(side_of(saved, Settings(), 1), side_of(saved, Settings(), None))


def diagnosed(path):
    log, ledger = Log(path), Ledger(load_prices(None))
    diagnosis = Diagnosis(log)
    for step in log.steps():
        diagnosis.add(step)
        ledger.add(step.event)
    report = diagnosis.report(fail_on_warn=False) | {"usage": usage_of(ledger)}
    return diagnosis_text(report, ledger)


def exercise(data, path):
    """Raises nothing, whatever the bytes. A log is read from disk, so they go to `path`."""
    path.write_bytes(data)
    with suppress(InputError):
        diagnosed(path)
    for step in (
        reports,
        sanitized,
        compared,
        lambda text: scan.scan(walk.Source(PurePosixPath(".env"), text)),
        lambda text: mend_requests(parse(Source("f", text)), Settings(), None),
        lambda text: answered_in(parse(Source("f", text))),
    ):
        with suppress(InputError):
            step(decode(data, "f"))
