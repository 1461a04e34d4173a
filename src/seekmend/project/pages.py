"""Recipes as Markdown: one for `recipes` and `doctor`, or all of them as the clients page."""

import re

from seekmend.core.options import DEFAULT_PORT
from seekmend.core.profiles import OFFICIAL_URL
from seekmend.project.recipes import Recipe, fill, recipes

_TROUBLE = """\
- `Connection refused`: the proxy is not running, or the client is in a container or on another \
machine. There, start the proxy with `--host` and an access token, and give the client that token \
as its key.
- 401: DeepSeek refused the key that the client sent. Check that it is not another vendor's.
- Any other error: the proxy's terminal names the cause, and `seekmend explain CODE` says more."""


def recipe_list() -> str:
    """A line for each recipe."""
    name_width = max(map(len, recipes()))
    return "".join(
        f"{name:{name_width}}  {'run ' if recipe.ran else 'read'}  {recipe.title}\n"
        for name, recipe in recipes().items()
    )


def recipe_page(recipe: Recipe, port: int = DEFAULT_PORT, level: int = 1) -> str:
    """One recipe under a heading of this level, for a proxy on this port."""
    return f"{_recipe(recipe, port, level)}\n\nIf it fails:\n\n{_TROUBLE}\n"


def clients_page() -> str:
    """The whole clients page of the manual."""
    rows = [
        f"| [{recipe.title}](#{_anchor(recipe.title)}) "
        f"| {', '.join(f'`{name}`' for name in (recipe.name, *recipe.aliases))} "
        f"| {'run' if recipe.ran else 'read'} | {'yes' if recipe.drops_reasoning else ''} |"
        for recipe in recipes().values()
    ]
    header = ["| Client | Recipe and aliases | Status | Drops reasoning |", "|---|---|---|---|"]
    parts = [
        "# Clients",
        "`seekmend recipes NAME` prints one of these. A recipe marked *run* is followed by the "
        "tests as printed, with the real client and a fake DeepSeek. One marked *read* comes from "
        "documentation and users' reports. The commands are for a POSIX shell; in PowerShell, "
        'write `$env:NAME = "value"` for `export NAME="value"`.',
        "\n".join(header + rows),
        *(_recipe(recipe, DEFAULT_PORT, 2) for recipe in recipes().values()),
        "## If it fails",
        _TROUBLE,
    ]
    return "\n\n".join(parts) + "\n"


def _recipe(recipe: Recipe, port: int, level: int) -> str:
    status = (
        f"run, with {recipe.ran} against a fake DeepSeek"
        if recipe.ran
        else "read in documentation, not run"
    )
    parts = [f"{'#' * level} {recipe.title}", f"Status: {status}."]
    if recipe.drops_reasoning:
        parts.append(f"{recipe.drops_reasoning} The proxy restores it.")
    if recipe.launch:
        parts += [
            f"With `{recipe.key_variable}` set, one command does it all and edits no file:",
            _block(f"seekmend run -- {recipe.start}"),
            "Or set it up for good:",
        ]
    for number, (instruction, block) in enumerate(_steps(recipe, port), 1):
        parts += [f"**{number}.** {instruction}:", block]
    if recipe.notes:
        parts.append("\n".join(f"- {note}" for note in recipe.notes))
    url = f"http://127.0.0.1:{port}"
    return fill("\n\n".join(parts), url=url, key=f"${recipe.key_variable}", model=recipe.model)


def _steps(recipe: Recipe, port: int) -> list[tuple[str, str]]:
    proxy = ["seekmend proxy"]
    probe = [f"seekmend probe --endpoint {recipe.upstream or OFFICIAL_URL} --model {recipe.model}"]
    if port != DEFAULT_PORT:
        proxy.append(f"--port {port}")
    if recipe.upstream:
        proxy.append(f"--upstream {recipe.upstream} --upstream-api-key-env {recipe.key_variable}")
        probe.append(f"--api-key-env {recipe.key_variable}")
    proxy.append(recipe.proxy_flags)
    exports = "".join(f'export {name}="{value}"\n' for name, value in recipe.env.items())
    steps = [
        (recipe.before_why, recipe.before, "sh"),
        (
            f"With `{recipe.key_variable}` set, start the proxy and leave it running",
            recipe.proxy_setup + " ".join(proxy),
            "sh",
        ),
        (recipe.where or f"Put this in `{recipe.file}`", recipe.settings, recipe.language),
        (f"Start it, also with `{recipe.key_variable}` set", exports + recipe.start, "sh"),
        ("Optionally, test what the endpoint can do (a few paid requests)", " ".join(probe), "sh"),
    ]
    return [(instruction, _block(text, language)) for instruction, text, language in steps if text]


def _block(text: str, language: str = "sh") -> str:
    return f"```{language}\n{text.strip()}\n```"


def _anchor(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower())
