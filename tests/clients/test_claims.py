"""What the recipes say of themselves is so."""

import json
import re
import shlex
from pathlib import Path

import click
import openai
import pytest

from seekmend.cli import cli
from seekmend.project.pages import clients_page, recipe_page
from seekmend.project.recipes import recipes
from tests.clients.test_agents import AGENTS
from tests.clients.test_libraries import LOOPS, ONE_REQUEST

TOKEN = "a-token-for-the-tunnel"


def test_a_recipe_is_marked_as_run_only_if_a_test_runs_it():
    followed = {*AGENTS, *ONE_REQUEST, *(name for name, *_ in LOOPS.values())}
    assert {name for name, recipe in recipes().items() if recipe.ran} == followed


def test_the_npm_versions_named_are_those_that_the_tests_install():
    pins = json.loads(Path(__file__).with_name("package.json").read_text())["dependencies"]
    for recipe in recipes().values():
        if recipe.language != "python" and recipe.name != "dsh":
            assert set(re.findall(r"\d+\.[\d.]+", recipe.ran)) <= set(pins.values())


def test_every_seekmend_command_in_a_recipe_is_accepted(monkeypatch):
    monkeypatch.setenv("SEEKMEND_ACCESS_TOKEN", TOKEN)
    lines = set(re.findall("^seekmend (.*)", clients_page(), re.MULTILINE))
    for name, *words in map(shlex.split, lines):
        top = click.Context(cli, **cli.context_settings)
        assert cli.get_command(top, name).make_context(name, words, top).params


def test_cursors_proxy_serves_the_tunnels_name_only_for_the_token(machine):
    flags = re.search("^seekmend proxy (.*)", recipe_page(recipes()["cursor"]), re.MULTILINE)[1]
    machine.env["SEEKMEND_ACCESS_TOKEN"] = TOKEN
    port = machine.start_proxy(*flags.replace("TUNNEL_HOST", "tunnel.invalid").split())

    def ask(key):
        url, headers = f"http://127.0.0.1:{port}/v1", {"Host": "tunnel.invalid"}
        client = openai.OpenAI(base_url=url, api_key=key, default_headers=headers)
        messages = [{"role": "user", "content": "Hello"}]
        return client.chat.completions.create(model="deepseek-flash", messages=messages)

    assert ask(TOKEN).choices[0].message.content
    assert TOKEN not in str(list(machine.deepseek.requests[0].headers.values()))
    with pytest.raises(openai.AuthenticationError):
        ask("a-guess")
