"""The words and environment that point a command at the proxy, with no user's file edited."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from msgspec import Struct

from seekmend.core.errors import InputError
from seekmend.core.keys import DEFAULT_KEY_VARIABLE
from seekmend.files import write_text
from seekmend.project.recipes import Launch, Recipe, fill, recipes

#: Clients insist on a key. The proxy sends its own in place of whatever they present.
STAND_IN_KEY = "sk-seekmend-run"

# What the common SDKs read. Every command gets these, since an agent may start programs too.
_SDK_ENVIRONMENT = {
    "OPENAI_BASE_URL": "${url}/v1",
    "OPENAI_API_BASE": "${url}/v1",
    "OPENAI_API_KEY": "${key}",
    "OPENAI_DEFAULT_MODEL": "${model}",
    # The Agents SDK would upload the conversation to OpenAI.
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "ANTHROPIC_BASE_URL": "${url}/anthropic",
    "ANTHROPIC_API_KEY": "${key}",
    "DEEPSEEK_BASE_URL": "${url}/v1",
    "DEEPSEEK_API_BASE": "${url}/v1",
    "SEEKMEND_URL": "${url}",
    "SEEKMEND_KEY": "${key}",
}
# The SDKs turn these into headers, or into another way round the proxy.
_OTHER_VENDORS = (
    "OPENAI_ADMIN_KEY",
    "OPENAI_CUSTOM_HEADERS",
    "OPENAI_ORG_ID",
    "OPENAI_ORGANIZATION",
    "OPENAI_PROJECT_ID",
    "OPENAI_PROXY",
    "ANTHROPIC_API_URL",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_UNIX_SOCKET",
)
_PACKAGE_RUNNERS = ("npx", "bunx", "pnpx", "uvx")


class Invocation(Struct):
    words: list[str]
    env: dict[str, str]


def point_at_proxy(
    words: Sequence[str], env: Mapping[str, str], scratch: Path, *, url: str, model: str
) -> Invocation:
    """`scratch` is a private folder that lasts as long as the command."""
    if not re.fullmatch(r"[\w.:/@+\[\]-]+", model):  # It is written into JSON and TOML as it is.
        raise InputError(f"{model!r} is not a model's name")

    def filled(template: str) -> str:
        return fill(template, url=url, key=STAND_IN_KEY, model=model)

    inherited = {name: value for name, value in env.items() if name not in _OTHER_VENDORS}
    call = Invocation(list(words), inherited | _no_proxy(env, url))
    call.env |= {name: filled(value) for name, value in _SDK_ENVIRONMENT.items()}
    call.env.setdefault(DEFAULT_KEY_VARIABLE, STAND_IN_KEY)
    position, recipe = _client(words)
    if recipe and (launch := recipe.launch):
        own_env = {name: filled(value) for name, value in (recipe.env | launch.env).items()}
        call.env |= own_env
        for variable, path in launch.home_paths.items():
            call.env[variable] = env.get(variable) or str(Path.home() / path)
        settings, overrides = filled(recipe.settings), filled(launch.overrides)
        options = _hand_over(launch, settings, overrides, own_env, call.env, scratch)
        _insert(options, call.words, position + 1, launch)
    return call


def _no_proxy(env: Mapping[str, str], url: str) -> dict[str, str]:
    """Keep a company's HTTP proxy from being asked for our address."""
    host = url.partition("://")[2].rpartition(":")[0].strip("[]")
    listed = env.get("no_proxy") or env.get("NO_PROXY")
    hosts = "*" if listed == "*" else ",".join(filter(None, [listed, host]))
    return {"NO_PROXY": hosts, "no_proxy": hosts}


def _client(words: Sequence[str]) -> tuple[int, Recipe | None]:
    """Which word names the client, and its recipe."""
    position, name = 0, PurePath(words[0]).stem.lower()
    if name in _PACKAGE_RUNNERS:
        position = next((i for i, word in enumerate(words) if i and word[:1] != "-"), 0)
        name = re.sub(r"(?<=.)@.*", "", words[position])
    known = (r for r in recipes().values() if r.launch and name in r.launch.programs)
    return position, next(known, None)


def _hand_over(
    launch: Launch,
    settings: str,
    overrides: str,
    own_env: dict[str, str],
    env: dict[str, str],
    scratch: Path,
) -> list[str]:
    """Put the settings where the client ranks them highest. Returns the options to add."""
    match launch.settings_by:
        case None:
            return []
        case "toml-options":
            pairs = _flattened(_merged(tomllib.loads(settings), tomllib.loads(overrides)))
            return [word for pair in pairs for word in (launch.option, pair)]
        case "json-variable":
            try:
                users = json.loads(env.get(launch.variable) or "{}")
            except ValueError:
                raise InputError(f"{launch.variable} is not plain JSON") from None
            ours = _merged(json.loads(settings), json.loads(overrides))
            env[launch.variable] = json.dumps(_merged(users, ours))
            return []
        case "folder":
            folder = Path.home() / launch.own_folder
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_text(folder / launch.file, overrides)
            env[launch.variable] = str(folder)
            return []
        case "env-in-file":
            overrides = json.dumps(json.loads(overrides) | {"env": own_env})
    # A file, because other users of the machine can read a command line.
    file = scratch / "settings.json"
    write_text(file, overrides)
    return [launch.option, str(file)]


def _insert(options: list[str], words: list[str], position: int, launch: Launch) -> None:
    first = words[position] if position < len(words) else "-"
    if launch.after_profile and not first.startswith("-"):
        if first == "plugin":  # It boots no profile, and hands its options to a package manager.
            return
        position += 1
    words[position:position] = options


def _merged(base: Any, top: Any) -> Any:
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {name: _merged(base.get(name), value) for name, value in top.items()}
    return top


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}={json.dumps(value, ensure_ascii=False)}"
