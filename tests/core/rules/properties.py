"""What holds for any request, however it was spoilt. The tests and the fuzzer share this."""

from tests import oracle
from tests.agent import DIALECTS
from tests.core.rules.rich import RICH, VALUES, paths, replaced
from tests.core.rules.support import as_bytes, examined


def at(value, path):
    for key in path:
        value = value[key]
    return value


#: Every piece of every dialect, so that each can turn up in the wrong place.
PIECES = [at(body, path) for body in RICH.values() for path in paths(body)]


def spoilt(body, pick, pieces):
    """`pick` chooses from a list."""
    for _ in range(pick([1, 2, 3, 4])):
        if places := list(paths(body)):
            body = replaced(body, pick(places), pick(pick([list(VALUES), pieces])))
    return body


def check_spoilt_request(pick):
    dialect = pick(list(DIALECTS))
    body = as_bytes(spoilt(RICH[dialect], pick, PIECES))
    found = examined(dialect, body)
    assert found.mended == body or not found.report.ok, ("changed with no error", body)
    again = examined(dialect, found.mended)
    assert again.mended == found.mended, ("a second mend differs", body)
    if not found.remaining:
        refusal = oracle.verdict(dialect, found.mended, found.reading.request.beta)
        assert refusal is None, (refusal, body)
