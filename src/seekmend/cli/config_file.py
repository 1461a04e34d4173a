"""Settings from `seekmend.toml` or `[tool.seekmend]`. They stand in for the flags' defaults."""

from pathlib import Path
from typing import Any

from seekmend.cli.output import note
from seekmend.core.errors import InputError
from seekmend.files import read_text

FOUND_FILES = ("seekmend.toml", "pyproject.toml")
RULE_SETTINGS: dict[str, type] = {
    **dict.fromkeys(("ignore", "model_alias", "match"), list),
    **dict.fromkeys(("observe", "dsml", "strict"), bool),
    "max_buffer_chars": int,
    "profile": str,
}
#: A cloned repository must not be able to set these, so only `--config` reads them.
GUARDED_SETTINGS: dict[str, type] = {
    **dict.fromkeys(("upstream", "upstream_api_key_env", "access_token_env", "host"), str),
    **dict.fromkeys(("state", "diagnostics_log", "prices"), str),
    **dict.fromkeys(("upstream_header", "upstream_header_env", "allow_host"), list),
    **dict.fromkeys(("upstream_timeout_ms", "idle_timeout_ms", "state_ttl_ms"), int),
    **dict.fromkeys(("port", "workers", "state_max_mb"), int),
}
_KINDS = {list: "a list of strings", bool: "true or false", int: "a whole number", str: "a string"}


def load_settings(named: str | None) -> dict[str, Any]:
    """The named file's settings, or the rule settings of a file in the current folder."""
    name = named or next((each for each in FOUND_FILES if Path(each).is_file()), None)
    if name is None:
        return {}
    settings = {}
    for key, value in _table(name).items():
        setting = key.replace("-", "_")
        kind = (RULE_SETTINGS | GUARDED_SETTINGS).get(setting)
        if kind is None:
            raise InputError(f"{name}: there is no setting named {key}")
        if named or setting in RULE_SETTINGS:
            settings[setting] = _checked(value, kind, f"{name}: {key}")
        else:
            note(f"{key} in {name} counts only with --config {name}")
    return settings


def _table(name: str) -> dict[str, Any]:
    text = read_text(name)
    is_project = Path(name).name == "pyproject.toml"
    if is_project and "seekmend" not in text:
        return {}
    import tomllib

    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{name}: not TOML: {error}") from None
    tools = table.get("tool")
    if is_project or tools is not None:
        table = tools.get("seekmend", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise InputError(f"{name}: tool.seekmend must be a table")
    return table


def _checked(value: Any, kind: type, where: str) -> Any:
    if kind is list and isinstance(value, str):
        value = [value]
    if kind is list and isinstance(value, dict):
        if not all(isinstance(each, str) for each in value.values()):
            raise InputError(f'{where} needs strings, and quotes round a name such as "gpt-4.1"')
        value = [f"{key}={each}" for key, each in value.items()]
    items = value if isinstance(value, list) else []
    if type(value) is not kind or not all(isinstance(each, str) for each in items):
        raise InputError(f"{where} must be {_KINDS[kind]}")
    return value
