"""What one file says about DeepSeek. Only names and the safe part of addresses are quoted."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from fnmatch import translate
from functools import cache, cached_property
from typing import Literal

from msgspec import Struct

from seekmend.core.profiles import CURRENT_MODELS, MODELS
from seekmend.project import filetypes, secrets
from seekmend.project.recipes import Recipe, recipes
from seekmend.project.urls import addresses
from seekmend.project.walk import Source

REFERENCE = "DSK_INV_DEEPSEEK_REFERENCE"
BASE_URL = "DSK_INV_BASE_URL"
MODEL = "DSK_INV_MODEL"
TARGET = "DSK_INV_TARGET"
SECRET_PRESENT = "DSK_INV_SECRET_PRESENT"
RAW_SECRET = "DSK_INV_RAW_SECRET"
SCAN_LIMIT = "DSK_INV_SCAN_LIMIT"
WRONG_BASE_URL = "DSK_INV_WRONG_BASE_URL"
RETIRED_MODEL = "DSK_INV_RETIRED_MODEL"
UNKNOWN_MODEL = "DSK_INV_UNKNOWN_MODEL"
DROPS_REASONING = "DSK_INV_DROPS_REASONING"

# Only the words that model names are made of, so that no password is taken for one.
_MODEL_NAME = re.compile(
    r"(?<![\w-])deepseek-(?:chat|reasoner|coder|flash|pro|[rv]\d(?:\.\d)?)"
    r"(?:-(?:v\d(?:\.\d)?|flash|pro|chat|vision|exp|lite|base|instruct|terminus|speciale|distill"
    r"|qwen3?|llama|\d{4}|\d{1,3}(?:\.\d)?b)){0,6}(?![\w-]|\.\d)",
    re.ASCII | re.IGNORECASE,
)
# Not a name in a sentence, or one after another host's prefix.
_OPENS_VALUE = re.compile(r"""(?<=["'=])|(?<=model: )""")
_CURRENT = " or ".join(CURRENT_MODELS)


class Sighting(Struct, frozen=True, omit_defaults=True):
    level: Literal["INFO", "WARN"]
    code: str
    file: str
    line: int
    message: str
    value: str | None = None
    variable: str | None = None
    target: str | None = None


def scan(source: Source) -> list[Sighting]:
    """The file's sightings by line, each at most once."""
    file = _File(source)
    found = [*file.secrets(), *file.addresses()]
    if file.mentions_deepseek:
        found += [*file.models(), *file.mentions()]
    for recipe in recipes().values():
        if (offset := file.sign_of(recipe)) is not None:
            found += file.client(recipe, offset)
    return sorted(dict.fromkeys(found), key=lambda sighting: sighting.line)


class _File:
    def __init__(self, source: Source) -> None:
        self._path, self._text = source.path, source.text
        self._name = secrets.without_keys(str(source.path))
        self._ecosystem = filetypes.ecosystem(source.path)
        self._folded = secrets.folded(source.text)
        # Each pass reads what the one before has masked, so no secret is quoted as something else.
        self._keys = secrets.raw_keys(source.text)
        text = secrets.masked(source.text, self._keys)
        found = list(addresses(text, about_deepseek=self.mentions_deepseek))
        text = secrets.masked(text, ((address.start, address.end) for address in found))
        quoted_only = filetypes.is_code(source.path)
        self._assignments = list(secrets.secret_assignments(text, quoted_only=quoted_only))
        self._public_text = secrets.masked(text, (span[1:] for span in self._assignments), "\0")
        self._secret_urls = [address.start for address in found if address.has_secret]
        self._addresses = [a for a in found if a.shown and self._public_text[a.start] != "\0"]

    @cached_property
    def _line_ends(self) -> list[int]:
        return [match.start() for match in re.finditer("\n", self._text)]

    @cached_property
    def mentions_deepseek(self) -> bool:
        return "deepseek" in self._folded

    def _at(
        self, offset: int, level: Literal["INFO", "WARN"], code: str, message: str, **detail: str
    ) -> Sighting:
        line = bisect_left(self._line_ends, offset) + 1
        return Sighting(level, code, self._name, line, message, **detail)

    def secrets(self) -> Iterator[Sighting]:
        for name, start, end in self._assignments:
            if secrets.is_secret(name, self._text[start:end]):
                message = "A secret-like setting has a value here."
                yield self._at(start, "WARN", SECRET_PRESENT, message, variable=name)
        keys = [start for start, end in self._keys if secrets.is_real_key(self._text[start:end])]
        for offset in (*keys, *self._secret_urls):
            yield self._at(offset, "WARN", RAW_SECRET, "A key, token or password is written here.")

    def addresses(self) -> Iterator[Sighting]:
        for address in self._addresses:
            start, shown = address.start, address.shown
            yield self._at(start, "INFO", BASE_URL, "A provider's or proxy's address.", value=shown)
            if address.fault:
                yield self._at(start, "WARN", WRONG_BASE_URL, address.fault, value=shown)

    def models(self) -> Iterator[Sighting]:
        # Other hosts have names of their own.
        official_only = {address.official for address in self._addresses} == {True}
        starts = (word.start() for word in re.finditer("deepseek-", self._folded))
        for match in filter(None, (_MODEL_NAME.match(self._public_text, at) for at in starts)):
            start, name = match.start(), match[0]
            yield self._at(start, "INFO", MODEL, "A DeepSeek model's name.", value=name)
            model = MODELS.get(name)
            if model and model.retired and not self._is_openrouters(start):
                switch = "" if model.thinks_by_default else " Both think unless told not to."
                message = f"DeepSeek has retired this name. Use {_CURRENT}.{switch}"
                yield self._at(start, "WARN", RETIRED_MODEL, message, value=name)
            elif not model and official_only and _OPENS_VALUE.match(self._text, start):
                message = f"DeepSeek's own API has no model of this name. Use {_CURRENT}."
                yield self._at(start, "WARN", UNKNOWN_MODEL, message, value=name)

    def _is_openrouters(self, offset: int) -> bool:
        """There `deepseek/deepseek-chat` lives on. LiteLLM spells the retired name the same."""
        return self._folded.endswith("deepseek/", 0, offset) and self._mentions_openrouter

    @cached_property
    def _mentions_openrouter(self) -> bool:
        return "openrouter" in self._folded

    def mentions(self) -> Iterator[Sighting]:
        for match in re.finditer("deepseek", self._folded):
            yield self._at(match.start(), "INFO", REFERENCE, "DeepSeek is mentioned.")

    def client(self, recipe: Recipe, offset: int) -> Iterator[Sighting]:
        detail = {"value": recipe.name, "target": recipe.name}
        yield self._at(offset, "INFO", TARGET, f"A sign of {recipe.title}.", **detail)
        if recipe.drops_reasoning and (use := _pattern(recipe.signs.drops).search(self._text)):
            message = f"{recipe.drops_reasoning} DeepSeek then refuses tool loops or loses context."
            yield self._at(use.start() or offset, "WARN", DROPS_REASONING, message, **detail)

    def sign_of(self, recipe: Recipe) -> int | None:
        signs = recipe.signs
        if signs.ecosystem not in (None, self._ecosystem):
            return None
        if signs.files and _endings(signs.files).match(f"/{self._name}"):
            return 0
        if not any(map(self._folded.__contains__, signs.clues)):
            return None
        patterns = [signs.text]
        if signs.packages and filetypes.is_python_manifest(self._path):
            names = "|".join(signs.packages).replace("-", "[-_]")
            patterns.append(rf"""(?:^|(?<=["'])|(?<=- ))(?:{names})(?![\w.-])""")
        if self._path.suffix == ".ipynb":  # Each line of a cell is a JSON string.
            patterns = [pattern.replace("^", '"', 1) for pattern in patterns]
        matches = (_pattern(pattern).search(self._text) for pattern in patterns)
        return next((match.start() for match in matches if match), None)


@cache
def _pattern(expression: str) -> re.Pattern[str]:
    return re.compile(expression, re.IGNORECASE | re.MULTILINE)


@cache
def _endings(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """Matches a path that ends in one of these shell-style patterns."""
    return re.compile("|".join(translate(f"*/{pattern}") for pattern in patterns))
