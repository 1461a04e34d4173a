"""The flags that tune the rules, for every command that applies them."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import click

from seekmend.cli.config_file import load_settings
from seekmend.core.options import Options
from seekmend.core.profiles import PROFILES

Command = Callable[..., Any]


def with_flags(function: Command, flags: Iterable[Callable[[Command], Command]]) -> Command:
    for flag in reversed(list(flags)):
        function = flag(function)
    return function


def _use_config(context: click.Context, _: click.Parameter, name: str | None) -> None:
    context.default_map = load_settings(name)


def _codes(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> frozenset[str]:
    names = frozenset(name.upper() for each in given for name in each.replace(",", " ").split())
    if names:
        from seekmend.core.catalog import CODES

        if unknown := sorted(names - CODES.keys()):
            raise click.BadParameter(
                f"no rule is named {unknown[0]}; `seekmend explain` lists them"
            )
    return names


def _aliases(
    _: click.Context, __: click.Parameter, given: tuple[str, ...]
) -> tuple[tuple[str, str], ...]:
    pairs = tuple((old.strip(), new.strip()) for old, _, new in (e.partition("=") for e in given))
    if not all(old and new for old, new in pairs):
        raise click.BadParameter("write FROM=TO, such as gpt-4o=deepseek-flash")
    return pairs


_FLAGS = (
    click.option(
        "--profile",
        type=click.Choice(list(PROFILES)),
        help="The kind of host. By default its address decides.",
    ),
    click.option(
        "--ignore", multiple=True, metavar="CODE", callback=_codes, help="Turn one rule off."
    ),
    click.option(
        "--model-alias",
        multiple=True,
        metavar="FROM=TO",
        callback=_aliases,
        help="Send TO where the client names FROM, which may hold a *.",
    ),
    click.option(
        "--match",
        multiple=True,
        metavar="MODEL",
        help="A model that is DeepSeek under another name. It may hold a *.",
    ),
    click.option(
        "--config",
        metavar="FILE",
        is_eager=True,
        expose_value=False,
        callback=_use_config,
        help="Settings in TOML. Default: the rule settings of seekmend.toml or pyproject.toml.",
    ),
)


def rule_flags(function: Command) -> Command:
    """Adds the flags, and passes them on as `options` and `profile`."""

    @wraps(function)
    def command(
        profile: str | None,
        ignore: frozenset[str],
        model_alias: tuple[tuple[str, str], ...],
        match: tuple[str, ...],
        **others: Any,
    ) -> Any:
        options = Options(ignore=ignore, model_aliases=model_alias, match=match)
        return function(options=options, profile=PROFILES[profile] if profile else None, **others)

    return with_flags(command, _FLAGS)
