import re
import shlex

import click
import pytest

from scripts.generate_docs import DOCS, PAGES, every_help, page
from seekmend.cli import cli


@pytest.mark.parametrize("name", PAGES)
def test_the_page_is_not_stale(name):
    is_current = (DOCS / name).read_text(encoding="utf-8") == page(name)
    assert is_current, "run: python scripts/generate_docs.py"


def test_every_help_has_an_example_of_its_own_command():
    for name, text in every_help().items():
        assert name in text.partition("Example")[2].partition("\nOptions:")[0], name


def test_the_examples_use_only_flags_that_exist():
    examples = re.findall(r"(?m)^ {4,}.*?\bseekmend (.*)", "\n".join(every_help().values()))
    assert examples
    for example in examples:
        command, context = cli, click.Context(cli)
        for word in shlex.split(re.split(r" (?:--|[|<>#]|&&) | \\$", example)[0]):
            if isinstance(command, click.Group):
                command = command.get_command(context, word) or command
            if re.match(r"--?[a-z]", word):
                flags = [
                    flag for each in command.params for flag in each.opts + each.secondary_opts
                ]
                assert word.partition("=")[0] in flags, example
