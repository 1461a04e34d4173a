"""How to connect each client. One file in `clients/` feeds recipes, doctor, inventory and run.

The text of a recipe may hold `${url}` (the proxy), `${key}` and `${model}`.
"""

import re
from functools import cache
from importlib.resources import files
from typing import Literal

from msgspec import Struct, structs, toml

from seekmend.core.errors import InputError
from seekmend.core.keys import DEFAULT_KEY_VARIABLE
from seekmend.core.profiles import CURRENT_MODELS

DEFAULT_MODEL = CURRENT_MODELS[0]


class Signs(Struct, frozen=True, forbid_unknown_fields=True):
    """How `inventory` knows the client."""

    #: Shell-style patterns for the end of a file's path.
    files: tuple[str, ...] = ()
    #: Lower-case words. Only a file that holds one is searched for `text` and `packages`.
    clues: tuple[str, ...] = ()
    #: A regular expression for a file's text.
    text: str = ""
    #: Names in a list of Python dependencies.
    packages: tuple[str, ...] = ()
    #: Look only at the sources and manifests of this language.
    ecosystem: Literal["js", "python"] | None = None
    #: A regular expression for the use that drops reasoning, where not every use does.
    drops: str = ""


class Launch(Struct, frozen=True, forbid_unknown_fields=True):
    """How `run` hands the recipe to the client, outranking the user's files without editing any."""

    #: The names of the command, and of the package that `npx` would run.
    programs: tuple[str, ...]
    #: - `json-variable`: the settings and overrides, merged, as the value of `variable`.
    #: - `toml-options`: the same, as one `option key=value` for each key.
    #: - `file`: the overrides in a temporary file, named by `option`.
    #: - `env-in-file`: the same, with the environment repeated under its key `env`.
    #: - `folder`: the overrides as `file` in `own_folder` under home, named by `variable`.
    settings_by: (
        Literal["json-variable", "toml-options", "file", "env-in-file", "folder"] | None
    ) = None
    own_folder: str = ""
    file: str = ""
    option: str = ""
    variable: str = ""
    #: Settings that only `run` needs.
    overrides: str = ""
    #: A first word that is no option names a profile, and has to stay first.
    after_profile: bool = False
    env: dict[str, str] = {}
    #: Variables that the client needs, each with the path under home to use if it is unset.
    home_paths: dict[str, str] = {}


class Recipe(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str = ""
    title: str
    aliases: tuple[str, ...] = ()
    #: What the tests run this recipe with. Empty if it was only read in documentation.
    ran: str = ""
    #: One sentence, for a client that is known to drop reasoning.
    drops_reasoning: str = ""
    model: str = DEFAULT_MODEL
    key_variable: str = DEFAULT_KEY_VARIABLE
    upstream: str = ""
    #: Shell lines that come before the proxy is started, and the reason for them.
    before: str = ""
    before_why: str = ""
    #: Shell lines for the proxy's own terminal, and its flags.
    proxy_setup: str = ""
    proxy_flags: str = ""
    env: dict[str, str] = {}
    #: `settings` go into `file`; without one, `where` says what to do with them.
    settings: str = ""
    language: str = "text"
    file: str = ""
    where: str = ""
    start: str = ""
    notes: tuple[str, ...] = ()
    signs: Signs = Signs()
    launch: Launch | None = None


@cache
def recipes() -> dict[str, Recipe]:
    """Every recipe by its name, in alphabetical order."""
    sources = {
        source.name.removesuffix(".toml"): source
        for source in (files(__package__) / "clients").iterdir()
        if source.name.endswith(".toml")
    }
    return {
        name: structs.replace(toml.decode(sources[name].read_bytes(), type=Recipe), name=name)
        for name in sorted(sources)
    }


def find_recipe(name: str) -> Recipe:
    """The recipe with this name or alias, in any case and with `_` or a space for `-`."""
    wanted = re.sub(r"[_ ]", "-", name.strip().lower())
    for recipe in recipes().values():
        if wanted in (recipe.name, *recipe.aliases):
            return recipe
    raise InputError(f"no recipe is named {name!r}; choose from {', '.join(recipes())}")


def fill(template: str, *, url: str, key: str, model: str) -> str:
    values = {"url": url, "key": key, "model": model}
    return re.sub(r"\$\{(url|key|model)\}", lambda match: values[match[1]], template)
