"""The rules' settings as a Python caller gives them, to the library or the SDK transport."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypedDict

from seekmend.core.catalog import CODES
from seekmend.core.errors import InputError
from seekmend.core.options import Options
from seekmend.core.profiles import PROFILES, Profile


class RuleKeywords(TypedDict, total=False):
    ignore: Iterable[str]
    model_aliases: Mapping[str, str]
    match: Iterable[str]


def refuse_unknown(given: Mapping[str, Any], known: Collection[str]) -> None:
    if unknown := given.keys() - known:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def check_choice(name: str, value: str | None, allowed: Collection[str]) -> None:
    if value is not None and value not in allowed:
        raise InputError(f"{name} is one of {', '.join(allowed)}, not {value!r}")


def profile_named(name: str | None) -> Profile | None:
    check_choice("profile", name, PROFILES)
    return PROFILES[name] if name else None


def options_from(given: RuleKeywords, **tuning: Any) -> Options:
    """`tuning` is the other fields of `Options`."""
    ignore = frozenset(code.upper() for code in _names(given.get("ignore", ())))
    if unknown := ignore - CODES.keys():
        raise InputError(f"ignore: there is no code {min(unknown)}")
    aliases = tuple(given.get("model_aliases", {}).items())
    match = _names(given.get("match", ()))
    return Options(ignore=ignore, model_aliases=aliases, match=match, **tuning)


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
