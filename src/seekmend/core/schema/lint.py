"""What `/beta` refuses (an error) or silently changes (a warning) in a strict tool's schema."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from seekmend.core.errors import InputError
from seekmend.core.findings import Code, Finding
from seekmend.core.schema.keywords import is_number
from seekmend.core.schema.loose import TOO_DEEP
from seekmend.core.schema.references import References
from seekmend.core.schema.subset import (
    CONSTRAINTS,
    FORMATS,
    KEPT,
    NUMBER_KEYWORDS,
    SCALAR_TYPES,
    is_int64,
)
from seekmend.core.schema.walk import (
    Node,
    Place,
    Steps,
    TooDeep,
    check_size,
    children,
    json_path,
    walk,
)

DESCRIBES_A_VALUE = (
    *("properties", "additionalProperties", "patternProperties", "items", "prefixItems"),
    *("anyOf", "oneOf", "allOf", "then", "else", "$defs", "definitions", "$def"),
)
COMPILE = "Run `seekmend compile-schema`, or go through the proxy, which compiles strict tools."
UNREADABLE = r"Invalid tool parameters schema ?: .*"


def _refusal(name: str, summary: str, explanation: str, *errors: str, kit_code: str = "") -> Code:
    return Code(name, "error", "client", summary, explanation, COMPILE, errors, kit_code)


ROOT_NOT_OBJECT = _refusal(
    "STRICT_ROOT_NOT_OBJECT",
    "The top of a strict schema must be one object.",
    "Strict mode takes no union, reference or other type at the top. The compiler follows a "
    "reference, and puts anything else inside one property that the way back removes.",
    r"top level of the function parameters schema must be an object",
)
TYPE_UNSUPPORTED = _refusal(
    "STRICT_TYPE_UNSUPPORTED",
    "Strict mode cannot read the type of this schema.",
    "Each schema needs a type, an anyOf or a $ref. A choice in anyOf needs a single type of its "
    "own, a list of types can name neither object nor array, and an array needs one schema for "
    "its items. The compiler has an encoding for free-form values, tuples and other unions.",
    UNREADABLE + r"(field is required|missing field|expected variant identifier)",
    UNREADABLE + r"expected (internally tagged enum|map with a single key)",
    UNREADABLE + r"unknown variant .*`(object|string)`",
)
KEYWORD_INVALID = _refusal(
    "STRICT_KEYWORD_INVALID",
    "Strict mode cannot read this keyword's value.",
    "A string's enum can hold only strings, and an integer's bounds and default only whole "
    "numbers of 64 bits, written without a decimal point.",
    UNREADABLE + r"invalid (type|value): .*expected (a string|string or map|i64|a JSON number)",
)
FORMAT_UNSUPPORTED = _refusal(
    "STRICT_FORMAT_UNSUPPORTED",
    "Strict mode knows only the formats email, hostname, ipv4, ipv6 and uuid.",
    "Any other format, such as date-time or uri, fails the request. The compiler moves it into "
    "the description and checks it on the way back.",
    UNREADABLE + r"unknown variant .*`email`",
)
PROPERTIES_INVALID = _refusal(
    "STRICT_PROPERTIES_INVALID",
    "properties is not an object.",
    "It must map each property's name to that property's schema.",
    UNREADABLE + r"expected a map",
)
REQUIRED_INVALID = _refusal(
    "STRICT_REQUIRED_INVALID",
    "required is not a list of the object's own properties, each named once.",
    "Strict mode refuses a name that properties does not declare, and a name given twice.",
    r"Required property '.*' not found in object",
    r"Duplicate required property",
    UNREADABLE + r"expected a sequence",
)
REQUIRED_MISSING = _refusal(
    "STRICT_REQUIRED_MISSING",
    "Strict mode has no optional properties, and required leaves some out.",
    "A partial list is refused, and with no list at all every property silently becomes "
    "required. The compiler lets an optional property be null, and the way back removes the null.",
    r"Required properties must match all properties in the object",
    kit_code="DSK_SCHEMA_003",
)
ADDITIONAL_PROPERTIES = _refusal(
    "STRICT_ADDITIONAL_PROPERTIES",
    "Strict mode takes only closed objects.",
    "additionalProperties is refused unless it is false, and is silently set to false when "
    "absent. The compiler turns a map into a list of keys and values, and the way back undoes it.",
    r"additionalProperties should not be true",
    UNREADABLE + r"expected a boolean",
    kit_code="DSK_SCHEMA_004",
)
EMPTY_OBJECT = _refusal(
    "STRICT_EMPTY_OBJECT",
    "Strict mode takes no nested object without properties.",
    "This is how a map or a free-form object is written. The compiler sends it as a list of keys "
    "and values or as JSON text, and the way back makes it an object again.",
    r"An object with no properties is not allowed",
)
CONSTRAINT_DROPPED = Code(
    "STRICT_CONSTRAINT_DROPPED",
    "warning",
    "client",
    "Strict mode silently deletes this keyword.",
    "The request succeeds, but the model never sees the keyword and nothing enforces it. The "
    "compiler moves it into the description and checks it on the way back.",
    COMPILE,
    kit_code="DSK_SCHEMA_001",
)
REF_DANGLING = Code(
    "STRICT_REF_DANGLING",
    "warning",
    "client",
    "This $ref points to nothing that strict mode keeps.",
    "Strict mode deletes $defs and definitions and keeps only $def, without checking references, "
    "so the model never sees what is referred to. The compiler inlines it or moves it to $def.",
    COMPILE,
)
ANNOTATION_DROPPED = Code(
    "STRICT_ANNOTATION_DROPPED",
    "info",
    "client",
    "Strict mode silently deletes keywords that constrain nothing, such as title and $schema.",
    "No value becomes valid or invalid by this. It is reported once a schema, at the first place.",
    "Put anything that the model should read into a description.",
)
CODES = (
    *(ROOT_NOT_OBJECT, TYPE_UNSUPPORTED, KEYWORD_INVALID, FORMAT_UNSUPPORTED, PROPERTIES_INVALID),
    *(REQUIRED_INVALID, REQUIRED_MISSING, ADDITIONAL_PROPERTIES, EMPTY_OBJECT),
    *(CONSTRAINT_DROPPED, REF_DANGLING, ANNOTATION_DROPPED),
)


def lint_strict(schema: Any, path: str) -> list[Finding]:
    """No findings means that the model is shown this very schema."""
    if schema is None:
        return []
    try:
        check_size(schema, path)
    except TooDeep:
        return [TOO_DEEP.at(path)]
    except InputError:
        return []  # too large to examine, so the upstream judges it
    return _Linter(schema, path).findings()


def _form(node: Any) -> str:
    """The form in which strict mode reads a schema: a key of `KEPT`, or empty for none."""
    if not isinstance(node, dict):
        return ""
    if "type" not in node:
        return next((keyword for keyword in ("anyOf", "$ref") if keyword in node), "")
    kind = node["type"]
    if isinstance(kind, list):
        return "types" if all(name in SCALAR_TYPES for name in kind) else ""
    return kind if kind in (*SCALAR_TYPES, "object", "array") else ""


def _read_by_strict_mode(place: Place) -> Iterator[Place]:
    kept = KEPT.get(_form(place.node), ())
    return children(place, (keyword for keyword in kept if keyword != "additionalProperties"))


class _Linter:
    def __init__(self, schema: Any, path: str) -> None:
        self.schema, self.path = schema, path
        self.references = References(schema)
        self.kept = {place.steps for place in walk(Place(schema), _read_by_strict_mode)}
        self.annotation: Steps = ()

    def findings(self) -> list[Finding]:
        found: list[Finding] = []
        for place in walk(Place(self.schema), lambda place: children(place, DESCRIBES_A_VALUE)):
            if place.steps in self.kept:
                found += self._check(place)
            elif _form(place.node) not in ("", "$ref"):
                found += map(_unread, self._check(place))
        if self.annotation:
            found.append(ANNOTATION_DROPPED.at(self._at(self.annotation)))
        return found

    def _at(self, steps: Steps, *more: str) -> str:
        return json_path(self.path, (*steps, *more))

    def _check(self, place: Place) -> Iterator[Finding]:
        node, steps, form = place.node, place.steps, _form(place.node)
        in_union = place.parent is not None and _form(place.parent.node) == "anyOf"
        if not steps and form != "object":
            yield ROOT_NOT_OBJECT.at(self.path)
        elif not form:
            yield TYPE_UNSUPPORTED.at(self._at(steps))
        elif in_union and form in ("types", "anyOf", "$ref"):
            message = "In strict mode a choice in anyOf needs a single type of its own."
            yield TYPE_UNSUPPORTED.at(self._at(steps), message)
        elif form == "array" and not isinstance(node.get("items"), (dict, bool)):
            message = "In strict mode an array needs one schema for all its items."
            yield TYPE_UNSUPPORTED.at(self._at(steps, "items"), message)
        elif form == "object":
            yield from self._check_object(node, steps)
        elif form == "$ref" and isinstance(node["$ref"], str):
            target = self.references.resolve(place, node["$ref"])
            if not target or target.steps not in self.kept:
                yield REF_DANGLING.at(self._at(steps, "$ref"))
        if form:
            yield from self._check_keywords(node, steps, form)

    def _check_keywords(self, node: Node, steps: Steps, form: str) -> Iterator[Finding]:
        for keyword, value in node.items():
            if keyword in KEPT[form] and (value is not None or keyword == form):
                if keyword == "format" and value not in FORMATS:
                    yield FORMAT_UNSUPPORTED.at(self._at(steps, keyword))
                elif not _is_readable(form, keyword, value):
                    message = f"Strict mode cannot read this value of {keyword}."
                    yield KEYWORD_INVALID.at(self._at(steps, keyword), message)
            elif keyword in CONSTRAINTS and value is not None:
                message = f"Strict mode silently deletes {keyword} here."
                yield CONSTRAINT_DROPPED.at(self._at(steps, keyword), message)
            elif not self.annotation:
                self.annotation = (*steps, keyword)

    def _check_object(self, node: Node, steps: Steps) -> Iterator[Finding]:
        properties, required = node.get("properties"), node.get("required")
        if not isinstance(properties, dict | None):
            yield PROPERTIES_INVALID.at(self._at(steps, "properties"))
            return
        if steps and not properties:
            yield EMPTY_OBJECT.at(self._at(steps))
            return
        names = properties or {}
        if required is None:
            if names:
                message = "With no required list, strict mode makes every property required."
                yield REQUIRED_MISSING.at(self._at(steps, "required"), message, severity="warning")
        elif not _is_strings(required) or len(names.keys() & required) < len(required):
            yield REQUIRED_INVALID.at(self._at(steps, "required"))
        elif optional := names.keys() - required:
            subject = ", ".join(name for name in names if name in optional)
            yield REQUIRED_MISSING.at(self._at(steps, "required"), subject=subject)
        if (others := node.get("additionalProperties")) is not False:
            where = self._at(steps, "additionalProperties")
            if others is None:
                message = "Strict mode silently closes this object to other properties."
                yield ADDITIONAL_PROPERTIES.at(where, message, severity="warning")
            else:
                yield ADDITIONAL_PROPERTIES.at(where)


def _unread(finding: Finding) -> Finding:
    """A fault inside a part that strict mode deletes is not refused until that part is moved."""
    if finding.severity != "error":
        return finding
    message = f"{finding.message} It passes only because strict mode does not read this part."
    return replace(finding, severity="warning", message=message)


def _is_readable(form: str, keyword: str, value: Any) -> bool:
    if keyword in NUMBER_KEYWORDS:
        return is_int64(value) if form == "integer" else is_number(value)
    if keyword in ("description", "pattern", "$ref"):
        return isinstance(value, str)
    if keyword == "enum":
        return _is_strings(value)
    return isinstance(value, {"anyOf": list, "$def": dict}.get(keyword, object))


def _is_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
