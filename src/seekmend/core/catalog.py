"""Every code, by name."""

import re
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from seekmend.core import dsml, rules, streams
from seekmend.core.findings import Code
from seekmend.core.profiles import Profile
from seekmend.core.rules.field_types import FIELD_TYPE
from seekmend.core.schema import codes as schema_codes


def _request_codes() -> list[Code]:
    modules = [
        import_module(f"{rules.__name__}.{each.name}") for each in iter_modules(rules.__path__)
    ]
    return [
        value for module in modules for value in vars(module).values() if isinstance(value, Code)
    ]


CODES: dict[str, Code] = {
    code.name: code
    for code in (*_request_codes(), *schema_codes.CODES, *streams.CODES, *dsml.CODES)
}


def code_for_error(text: str) -> list[Code]:
    """The faults that an upstream's error text stands for, the most specific first."""
    found = [
        code
        for code in CODES.values()
        if any(re.search(pattern, text) for pattern in code.upstream_errors)
    ]
    return sorted(found, key=lambda code: code is FIELD_TYPE)


@cache
def codes_off(profile: Profile, ignore: frozenset[str]) -> frozenset[str]:
    """The rules that do not run: the user's choice, and DeepSeek's own quirks elsewhere."""
    if profile.official:
        return ignore
    return ignore | {code.name for code in CODES.values() if code.official_only}
