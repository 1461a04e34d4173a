"""What DeepSeek refuses in the schema of a tool that is not strict, and the smallest mends."""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec

from seekmend.core.errors import InputError
from seekmend.core.findings import Code, Finding
from seekmend.core.schema import judge, keywords, patterns
from seekmend.core.schema.plain import is_plain
from seekmend.core.schema.references import (
    References,
    is_uri,
    keeping_references,
    pointer_to,
    references_in,
)
from seekmend.core.schema.walk import (
    MAX_DEPTH,
    Node,
    Place,
    Steps,
    TooDeep,
    add_description,
    check_size,
    children,
    copy_of,
    json_path,
    walk,
)
from seekmend.core.wire import brackets_in

ROOT_NOT_OBJECT = Code(
    "SCHEMA_ROOT_NOT_OBJECT",
    "error",
    "client",
    'The top of the tool\'s schema does not say "type": "object".',
    "A call's arguments are always an object, and DeepSeek wants the schema to say so, even beside "
    "a union or a $ref. One such tool fails the whole request. seekmend adds the type and keeps "
    "the rest. A schema for an array or a string has no mend, as the tool would get other input.",
    'Give the schema "type": "object", with any other kind of value inside a property.',
    (r"schema must be a JSON Schema of 'type: \\*\"object",),
)
KEYWORD_INVALID = Code(
    "SCHEMA_KEYWORD_INVALID",
    "error",
    "client",
    "A keyword has a value that JSON Schema does not allow.",
    "DeepSeek checks every tool's schema against its draft, 2020-12 unless $schema names another. "
    'Common causes are "required": null, "type": "STRING" and habits of older drafts. seekmend '
    "rewrites the one keyword with the same meaning, or else moves it into the description.",
    "Correct the keyword, or tell the tool's author.",
    (
        r"Invalid schema for function .*(is not of types? |is not valid under any of the schemas"
        r"|has non-unique elements|has less than \d+ item|is less than|does not match "
        r"|is a required property|is not a \\*\"uri|Unexpected type)",
    ),
)
PATTERN_INVALID = Code(
    "SCHEMA_PATTERN_INVALID",
    "error",
    "client",
    "DeepSeek cannot compile this regular expression.",
    "Patterns are compiled by Rust's engine, which refuses some that JavaScript and Python take, "
    "such as \\0, [\\w-.] and \\Z. seekmend respells the pattern, or else moves it into the "
    "description, where the model can still read it.",
    "Respell the pattern: \\x00 for \\0, \\- for a hyphen in a class, \\{ for a brace.",
    (r"is not a \\*\"regex",),
)
REF_UNRESOLVED = Code(
    "SCHEMA_REF_UNRESOLVED",
    "error",
    "client",
    "A $ref points to nothing inside the schema.",
    "DeepSeek fetches nothing and refuses a reference that it cannot follow, as when a client "
    "drops $defs. seekmend points it at the one definition of that name, or else moves it into "
    "the description, which leaves that value unconstrained.",
    "Put the definition inside the tool's own schema, under $defs.",
    (
        r"(Pointer|Anchor) '.*' does not exist",
        r"Resource '.*' is not present in a registry",
        r"Invalid URI reference",
    ),
)
DRAFT_UNKNOWN = Code(
    "SCHEMA_DRAFT_UNKNOWN",
    "error",
    "client",
    "$schema names a draft that DeepSeek does not know.",
    "DeepSeek knows drafts 4, 6, 7, 2019-09 and 2020-12. seekmend removes any other $schema, so "
    "that the rest is read as 2020-12.",
    "Remove $schema, or name one of those drafts.",
    (r"Unknown meta-schema",),
)
TOO_DEEP = Code(
    "SCHEMA_TOO_DEEP",
    "error",
    "client",
    f"The schema is nested more than {MAX_DEPTH} levels deep.",
    "DeepSeek's JSON parser stops at 128 levels, counted from the top of the request.",
    "Move the nested parts into definitions and refer to them.",
    (r"recursion limit exceeded",),
)
CODES = (ROOT_NOT_OBJECT, KEYWORD_INVALID, PATTERN_INVALID, REF_UNRESOLVED, DRAFT_UNKNOWN, TOO_DEEP)

#: Keywords that the metaschema alone cannot vouch for. A look-alike only costs the long way round.
NEEDS_BUILDING = re.compile(rb'"(?:\$(?!schema")\w+":|pattern":"|patternProperties":|id":")')


def mend_schema(
    schema: Any, path: str, *, ignore: frozenset[str] = frozenset(), any_root: bool = False
) -> tuple[Any, list[Finding]]:
    """The schema as DeepSeek accepts it, and each fault. A fault with no `mend` is still there.

    The input is never edited, and comes back itself where nothing was mended. `any_root` is for
    the schema of an answer, which need not be an object.
    """
    if schema is None or (_is_plainly_valid(schema) and schema.get("type") == "object"):
        return schema, []
    try:
        check_size(schema, path)
    except TooDeep:
        return schema, [] if TOO_DEEP.name in ignore else [TOO_DEEP.at(path)]
    except InputError:
        return schema, []  # too large to examine, so the upstream judges it
    mender = Mender(schema, path, ignore)
    mender.mend_wrapping()
    mender.mend_inside()
    if not (any_root and isinstance(mender.schema, dict)):
        mender.mend_root()
    mended = any(finding.mend for finding in mender.findings)
    return mender.schema if mended else schema, mender.findings


def _is_plainly_valid(schema: Any) -> bool:
    """The quick way, which most tools take."""
    try:
        text = msgspec.json.encode(schema)
    except (ValueError, RecursionError):
        return False
    return (
        isinstance(schema, dict)
        and brackets_in(text) <= MAX_DEPTH
        and (is_plain(text) or _fits_metaschema(schema, text))
    )


def _fits_metaschema(schema: Node, text: bytes) -> bool:
    return (
        text.count(b'"$schema"') == ("$schema" in schema)
        and not NEEDS_BUILDING.search(text)
        and (draft := judge.draft_of(schema)) is not None
        and judge.fits_metaschema(schema, draft)
    )


class Mender:
    """Mends a copy of one schema, and keeps the findings."""

    def __init__(self, schema: Any, path: str, ignore: frozenset[str] = frozenset()) -> None:
        self.schema = copy_of(schema)
        self.path, self.ignore = path, ignore
        self.findings: list[Finding] = []
        self._left_a_fault = False

    def _wants(self, code: Code) -> bool:
        self._left_a_fault |= code.name in self.ignore
        return code.name not in self.ignore

    def _report(self, code: Code, steps: Steps, mend: str, message: str = "") -> None:
        self._left_a_fault |= not mend
        self.findings.append(code.at(json_path(self.path, steps), message, mend=mend))

    def mend_wrapping(self) -> None:
        """A schema sent as JSON text, as `true`, or as PHP's empty array."""
        if isinstance(self.schema, dict) or not self._wants(ROOT_NOT_OBJECT):
            return
        if self.schema is True or self.schema == []:
            self.schema = {}
        elif isinstance(self.schema, str):
            with suppress(ValueError, RecursionError):
                check_size(parsed := json.loads(self.schema), self.path)
                if isinstance(parsed, dict):
                    self.schema = parsed
                    message = "The tool's schema is a string."
                    self._report(ROOT_NOT_OBJECT, (), "read the JSON in it", message)

    def mend_root(self) -> None:
        root = self.schema
        stated = isinstance(root, dict) and root.get("type") == "object"
        if stated or not self._wants(ROOT_NOT_OBJECT):
            return
        if isinstance(root, dict) and _may_be_object(root):
            rest = {key: value for key, value in root.items() if key != "type"}
            self.schema = {"type": "object", **(rest or {"properties": {}})}
            self._report(ROOT_NOT_OBJECT, (), 'set "type": "object"')
        else:
            self._report(ROOT_NOT_OBJECT, (), "", "The tool's schema describes no object.")

    def mend_inside(self) -> None:
        """Everything but the type of the root."""
        root = self.schema
        if not isinstance(root, dict) or _is_plainly_valid(root):
            return
        if not judge.draft_of(root):
            if not self._wants(DRAFT_UNKNOWN):
                return
            del root["$schema"]
            self._report(DRAFT_UNKNOWN, ("$schema",), "removed it")
        if judge.build_fails(root):
            with keeping_references(root):
                self._mend_keywords()
            self._mend_references()
            self._mend_patterns()
            if not self._left_a_fault and judge.build_fails(root):
                self._report(KEYWORD_INVALID, (), "", "The schema is not valid JSON Schema.")
        else:
            self._mend_patterns()

    def _mend_keywords(self) -> None:
        draft = judge.draft_of(self.schema) or judge.LATEST
        for place in References(self.schema).everything():
            if not isinstance(node := place.node, dict):
                continue
            pending = list(node)
            for keyword in pending:
                if keyword not in node or keywords.is_valid(node, keyword, draft):
                    continue
                if self._wants(KEYWORD_INVALID):
                    mend = keywords.mend_keyword(place, keyword, draft)
                    message = f"JSON Schema does not allow this value for {keyword}."
                    self._report(KEYWORD_INVALID, (*place.steps, keyword), mend, message)
                    if keyword == "items" and "prefixItems" in node.keys() - pending:
                        pending += ["prefixItems", "items"]

    def _mend_references(self) -> None:
        references = References(self.schema)
        for place in list(references.everything()):
            for keyword, reference in references_in(place.node):
                if references.is_remote(place, reference):
                    broken = not judge.is_own_metaschema(reference, self.schema)
                else:
                    broken = not (references.resolve(place, reference) and is_uri(reference))
                if broken and self._wants(REF_UNRESOLVED):
                    self._mend_reference(place, keyword, references.meant(place, reference))

    def _mend_reference(self, place: Place, keyword: str, target: Place | None) -> None:
        if target:
            place.node[keyword] = pointer_to(target.steps)
            mend = "pointed it at the definition that it names"
        elif place.steps or "properties" in place.node:
            add_description(place.node, f"Defined by {place.node.pop(keyword)}")
            mend = "moved it into the description"
        else:
            mend = ""  # it is all that the tool says about its arguments
        self._report(REF_UNRESOLVED, (*place.steps, keyword), mend)

    def _mend_patterns(self) -> None:
        for place in References(self.schema).in_use():
            if not isinstance(node := place.node, dict):
                continue
            if self._must_mend(node.get("pattern")):
                self._report(PATTERN_INVALID, (*place.steps, "pattern"), _mend_pattern(node))
            if isinstance(by_pattern := node.get("patternProperties"), dict):
                for pattern in filter(self._must_mend, list(by_pattern)):
                    steps = (*place.steps, "patternProperties", pattern)
                    self._report(PATTERN_INVALID, steps, _mend_pattern_key(by_pattern, pattern))

    def _must_mend(self, pattern: Any) -> bool:
        refused = isinstance(pattern, str) and not patterns.is_accepted(pattern)
        return refused and self._wants(PATTERN_INVALID)


def _mend_pattern(node: Node) -> str:
    if spelt := patterns.respell(node["pattern"]):
        node["pattern"] = spelt
        return "respelt it"
    add_description(node, f"Must match the regular expression {node.pop('pattern')}")
    return "moved it into the description"


def _mend_pattern_key(by_pattern: Node, pattern: str) -> str:
    spelt = patterns.respell(pattern)
    if not spelt or spelt in by_pattern:
        return ""
    by_pattern[spelt] = by_pattern.pop(pattern)
    return "respelt it"


def _may_be_object(root: Node) -> bool:
    """Whether the root, or one of the alternatives that it offers, can describe an object."""
    references = References(root)

    def alternatives(place: Place) -> list[Place]:
        if not isinstance(place.node, dict) or "type" in place.node:
            return []
        return [*children(place, ("anyOf", "oneOf", "allOf")), *references.targets(place)]

    def allows_object(node: Any) -> bool:
        if not isinstance(node, dict):
            return node is True
        if "type" in node:
            return "object" in (node["type"] if isinstance(node["type"], list) else [node["type"]])
        return "properties" in node or not node.keys() & {"items", "prefixItems", "enum", "const"}

    places = walk(references.root, alternatives)
    return any(allows_object(place.node) for place in places if not alternatives(place))
