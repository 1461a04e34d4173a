"""What holds for any schema, however it was spoilt. The tests and the fuzzer share this."""

from seekmend.core.errors import InputError
from seekmend.core.schema.compiler import compile_schema
from seekmend.core.schema.lint import lint_strict
from seekmend.core.schema.loose import mend_schema
from seekmend.core.schema.walk import Place, copy_of, walk
from tests.core.rules.properties import at, spoilt
from tests.core.rules.rich import paths
from tests.core.schema.support import KEYWORDS, REAL, VALUES, refusal

PIECES = [at(schema, path) for schema in REAL for path in paths(schema)]


def with_keywords(schema, pick):
    schema = copy_of(schema)
    for _ in range(pick([0, 1, 2, 3])):
        if nodes := [place.node for place in walk(Place(schema)) if isinstance(place.node, dict)]:
            pick(nodes)[pick(KEYWORDS)] = copy_of(pick(pick([VALUES, PIECES])))
    return schema


def check_spoilt_schema(pick):
    """`pick` chooses from a list."""
    schema = with_keywords(pick(REAL), pick)
    if pick([False, True]):
        schema = spoilt(schema, pick, PIECES)
    mended, findings = mend_schema(schema, "$")
    assert bool(findings) == bool(refusal(schema)), ("the verdict differs", schema)
    if all(finding.mend for finding in findings):
        assert refusal(mended) is None, ("the mend is refused", schema)
    assert mend_schema(mended, "$")[0] == mended, ("a second mend differs", schema)
    refused = any(finding.severity == "error" for finding in lint_strict(schema, "$"))
    assert refused or not refusal(schema, strict=True), ("lint misses a refusal", schema)
    try:
        compiled = compile_schema(schema)
    except InputError:
        return
    assert not refusal(compiled.schema, strict=True), ("the compiled schema is refused", schema)
    assert not compile_schema(compiled.schema).changes, ("compiling twice differs", schema)
    compiled.restore(compiled.encode(pick(PIECES)))
