"""What holds for any schema, however it was spoilt. The tests and the fuzzer share this."""

from seekmend.core.errors import InputError
from seekmend.core.schema.compiler import compile_schema
from seekmend.core.schema.lint import lint_strict
from seekmend.core.schema.loose import mend_schema
from tests import oracle
from tests.agent import tool_in
from tests.core.rules.conversations import request, user
from tests.core.rules.properties import at, spoilt
from tests.core.rules.rich import paths
from tests.core.rules.support import as_bytes
from tests.support import cases

SCHEMAS = [case["schema"] for case in cases("schemas")]
PIECES = [at(schema, path) for schema in SCHEMAS for path in paths(schema)]


def refusal(schema, strict):
    body = request("chat", [user("go")], tools=[tool_in("chat", "t", schema, strict=strict)])
    return oracle.verdict("chat", as_bytes(body), beta=True)


def check_spoilt_schema(pick):
    schema = spoilt(pick(SCHEMAS), pick, PIECES)
    mended, findings = mend_schema(schema, "$")
    assert bool(findings) == bool(refusal(schema, False)), ("the verdict differs", schema)
    if all(finding.mend for finding in findings):
        assert refusal(mended, False) is None, ("the mend is refused", schema)
    refused = any(finding.severity == "error" for finding in lint_strict(schema, "$"))
    assert refused or not refusal(schema, True), ("lint misses a refusal", schema)
    try:
        compiled = compile_schema(schema)
    except InputError:
        return
    assert refusal(compiled.schema, True) is None, ("the compiled schema is refused", schema)
    assert not compile_schema(compiled.schema).changes, ("compiling twice differs", schema)
    compiled.restore(compiled.encode(pick(PIECES)))
