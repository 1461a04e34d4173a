"""Reading the structure of one block: a root, its invokes and their parameters."""

import re

from msgspec import Struct

from seekmend.core.dsml.tags import PATTERNS, Tag, attributes_of
from seekmend.core.dsml.tape import Reading, Tape

_NAME_END = re.compile(r"[<{`\n]")
_JSON_MARK = re.compile('["{}<]')
_STRING_MARK = re.compile(r'["\\]')
_ANY = re.compile(".", re.DOTALL)

UNFINISHED = "the markup stops before the call is closed"
OPEN_VALUE = "the end of a parameter's value is missing or in doubt"
_MALFORMED = "a tag is malformed or out of place"


class Parameter(Struct, frozen=True):
    name: str
    #: The `string` attribute.
    string: str | None
    text: str


class Invoke(Struct):
    name: str
    parameters: list[Parameter] = []
    #: JSON in place of parameters.
    body: str | None = None


class Block(Struct):
    #: From its first tag to its last.
    text: str = ""
    invokes: list[Invoke] = []
    marked: bool = False
    #: It starts with a root and not with an invoke.
    rooted: bool = False
    #: The root closer was read.
    closed: bool = False
    #: A line break follows the first tag.
    opener_ends_line: bool = False
    #: The first thing wrong with its structure.
    problem: str = ""


class BlockReader:
    """Reads until the root closer, the next root, prose or the end. It goes on past a misplaced
    tag, so that the rest of a broken block is never taken for a block of its own."""

    def __init__(self, tape: Tape) -> None:
        self.block = Block()
        self._tape = tape
        self._open: Invoke | None = None
        #: Whether a line break comes before the next tag, and before the open invoke's parameters.
        self._on_new_line = self._one_a_line = False

    def read(self, tag: Tag, *, after_prose: bool) -> Reading[str]:
        """Fill in `block`, and return the blanks that were read beyond it."""
        block, tape = self.block, self._tape
        block.rooted = tag.kind != "invoke"
        yield from self._take(tag)
        gap = yield from self._blanks()
        block.opener_ends_line = "\n" in gap
        goes_on = not after_prose or tag.token or block.opener_ends_line
        while goes_on:
            if self._open and tape.peek() == "{":
                yield from self._take_json(self._open, bare=True)
            elif following := (yield from self._next_tag()):
                yield from self._take(following)
            else:
                break
            gap = "" if block.closed else (yield from self._blanks())
            goes_on = not block.closed
        if self._open:
            self._fault(UNFINISHED)
        block.text = tape.collect().removesuffix(gap)
        return gap

    def _blanks(self) -> Reading[str]:
        gap = yield from self._tape.blanks()
        self._on_new_line |= "\n" in gap
        return gap

    def _fault(self, problem: str) -> None:
        self.block.problem = self.block.problem or problem

    def _next_tag(self) -> Reading[Tag | None]:
        """The next tag, if it belongs to this block."""
        tape = self._tape
        tag = yield from tape.tag()
        if tag is None:
            if self.block.invokes and tape.is_unfinished():
                rest = tape.text[tape.at :]
                return Tag("other", len(rest), rest.startswith("</"), marked=False, whole=False)
            return None
        if tag.kind == "root" and not tag.closing and self.block.invokes:
            return None
        return tag if tag.marked or tag.kind in ("root", "invoke", "parameter") else None

    def _take(self, tag: Tag) -> Reading[None]:
        block = self.block
        block.marked |= tag.marked
        self._tape.take(tag.size)
        on_new_line, self._on_new_line = self._on_new_line, False
        if tag.closing:
            self._close(tag)
        elif tag.kind == "invoke" and (tag.attributes or tag.token or not tag.whole):
            yield from self._take_invoke(tag)
        elif tag.kind == "parameter" and tag.attributes:
            yield from self._take_parameter(tag, on_new_line=on_new_line)
        elif not tag.whole and block.invokes:
            self._fault(UNFINISHED)
        elif block.invokes or tag.attributes:  # Else it is a root, however it is spelt.
            self._fault(_MALFORMED)

    def _close(self, tag: Tag) -> None:
        if tag.whole and tag.kind in ("root", "invoke"):
            self._open = None
            self.block.closed = tag.kind == "root"
        elif tag.kind == "parameter":
            self._fault(OPEN_VALUE)
        elif self._open:
            self._fault(_MALFORMED if tag.whole else UNFINISHED)

    def _take_invoke(self, tag: Tag) -> Reading[None]:
        self._open = invoke = Invoke(attributes_of(tag).get("name", ""))
        self.block.invokes.append(invoke)
        if not tag.whole:
            self._fault(UNFINISHED)
        elif tag.token:
            yield from self._take_token_call(invoke)
        elif not invoke.name:
            self._fault("a call has no name")

    def _take_token_call(self, invoke: Invoke) -> Reading[None]:
        """V3.1's `NAME<sep>{JSON}`, or V3's `function<sep>NAME` and a fenced object."""
        tape = self._tape
        before: list[str] = []
        after: list[str] = []
        yield from tape.until(_NAME_END, before)
        separator = yield from tape.tag()
        if not separator or separator.kind != "separator":
            self._fault(_MALFORMED)
            return
        tape.take(separator.size)
        yield from tape.until(_NAME_END, after)
        first, second = "".join(before).strip(), "".join(after).strip()
        invoke.name = second if first == "function" and second else first
        if second and first != "function":
            self._fault(_MALFORMED)
        yield from self._take_json(invoke, bare=False)
        body = (invoke.body or "").strip()
        if body.startswith("```") and body.endswith("```"):
            body = body[3:-3].removeprefix("json")
        invoke.body = body or None

    def _take_json(self, invoke: Invoke, *, bare: bool) -> Reading[None]:
        """Up to a tag outside its strings, or if `bare`, to the brace that closes it."""
        tape, depth, in_string = self._tape, 0, False
        taken: list[str] = []
        while mark := (yield from tape.until(_STRING_MARK if in_string else _JSON_MARK, taken)):
            if mark == "<" and (yield from tape.tag()):
                break
            taken.append(tape.take(1))
            if mark == "\\" and (yield from tape.until(_ANY, taken)):
                taken.append(tape.take(1))
            in_string ^= mark == '"'
            depth += (mark == "{") - (mark == "}")
            if bare and not depth:
                break
        if invoke.body is not None or invoke.parameters:
            self._fault("a call holds more than one set of arguments")
        invoke.body = "".join(taken)

    def _take_parameter(self, tag: Tag, *, on_new_line: bool) -> Reading[None]:
        if not (self._open and self._open.parameters):
            self._one_a_line = on_new_line
        elif self._one_a_line and not on_new_line:
            self._fault(OPEN_VALUE)  # Out of step with the layout, it may be the last value's text.
        attributes = attributes_of(tag)
        string = attributes.get("string")
        if "name" not in attributes or string not in (None, "true", "false"):
            self._fault(_MALFORMED)
        text = yield from self._take_value(marked=tag.marked)
        if self._open is None or self._open.body is not None:
            self._fault(_MALFORMED)
        else:
            self._open.parameters.append(Parameter(attributes.get("name", ""), string, text))

    def _take_value(self, *, marked: bool) -> Reading[str]:
        tape, depth = self._tape, 1
        taken: list[str] = []
        while (yield from tape.until(PATTERNS.parameter_start, taken)):
            tag = yield from tape.tag()
            if not tag or tag.kind != "parameter" or not tag.whole:
                taken.append(tape.take(1))
                continue
            end, self._on_new_line = len(taken), False
            self.block.marked |= tag.marked
            taken.append(tape.take(tag.size))
            if not tag.closing:
                depth += marked and tag.marked
                if tag.marked and not marked:
                    self._fault(OPEN_VALUE)
            elif tag.marked or not marked or (yield from self._is_before_marked_tag(taken)):
                depth -= 1
                if not depth:
                    return "".join(taken[:end])
        self._fault(OPEN_VALUE)
        return ""

    def _is_before_marked_tag(self, taken: list[str]) -> Reading[bool]:
        """Whether a marked parameter opener or invoke closer comes next."""
        taken.append((yield from self._blanks()))
        tag = yield from self._tape.tag()
        if not tag or not tag.marked or not tag.whole or tag.token:
            return False
        return tag.kind == ("invoke" if tag.closing else "parameter")
