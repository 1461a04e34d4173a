"""Every code, by name. They are gathered on first use, which a plain `check` never comes to."""

import re
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from seekmend.core import rules
from seekmend.core.findings import Code
from seekmend.core.profiles import Profile
from seekmend.core.rules.field_types import FIELD_TYPE

#: Modules that list their own `CODES`.
_LISTS = ("schema.codes", "streams", "dsml", "tracking")

if TYPE_CHECKING:
    CODES: dict[str, Code]
else:

    def __getattr__(name: str) -> dict[str, Code]:
        if name != "CODES":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _gathered()


@cache
def _gathered() -> dict[str, Code]:
    from pkgutil import iter_modules

    files = [
        import_module(f"{rules.__name__}.{each.name}") for each in iter_modules(rules.__path__)
    ]
    codes = [value for file in files for value in vars(file).values() if isinstance(value, Code)]
    codes += [code for name in _LISTS for code in import_module(f"{__package__}.{name}").CODES]
    return {code.name: code for code in codes}


def code_for_error(text: str) -> list[Code]:
    """The faults that an upstream's error text stands for, the most specific first."""
    found = [
        code
        for code in _gathered().values()
        if any(re.search(pattern, text) for pattern in code.upstream_errors)
    ]
    return sorted(found, key=lambda code: code is FIELD_TYPE)


@cache
def codes_off(profile: Profile, ignore: frozenset[str]) -> frozenset[str]:
    """The rules that do not run: the user's choice, and DeepSeek's own quirks elsewhere."""
    if profile.official:
        return ignore
    return ignore | {code.name for code in _gathered().values() if code.official_only}
